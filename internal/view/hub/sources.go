package hub

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/view/feed"
)

// sourceFeed follows one Secret or ConfigMap by its name.
type sourceFeed interface {
	feed.Runner
	State() feed.State
	Get(namespace, name string) *rule.SourceData
}

func (r *Rules) newSourceFeed(ref rule.Ref) sourceFeed {
	source := feed.Source{Description: ref.String(), Namespace: ref.Namespace, Name: ref.Name}
	changed := func(_, _ *rule.SourceData) { r.Rebuild() }
	if ref.Kind == rule.KindSecret {
		source.NewList = kube.NewSecretList
		return feed.New(r.client, source, feed.Handlers[*corev1.Secret, rule.SourceData]{Trim: secretData, Changed: changed, StateChanged: r.Rebuild})
	}
	source.NewList = kube.NewConfigMapList
	return feed.New(r.client, source, feed.Handlers[*corev1.ConfigMap, rule.SourceData]{Trim: configMapData, Changed: changed, StateChanged: r.Rebuild})
}

func secretData(secret *corev1.Secret) *rule.SourceData {
	return &rule.SourceData{Type: secret.Type, Data: secret.Data, IsCopy: seed.IsCopy(&secret.ObjectMeta)}
}

func configMapData(configMap *corev1.ConfigMap) *rule.SourceData {
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return &rule.SourceData{Data: data}
}

func (r *Rules) addSecretSyncs(ctx context.Context, snapshot *rule.Snapshot) {
	origin := r.secretSyncs.CRD()
	for _, sync := range r.secretSyncs.All() {
		added := rule.FromSecretSync(sync)
		added.Origin, added.FirstVersion = origin, sync.ResourceVersion
		snapshot.Rules = append(snapshot.Rules, added)
		if added.Problem != nil {
			continue
		}
		data, state := map[rule.Ref]*rule.SourceData{}, feed.State{Listed: true}
		for _, source := range added.Sources {
			f := r.sources.Need(ctx, source.Ref)
			// The state is read first, or a list that ends in between would show a source as missing.
			state = feed.CombineStates(state, f.State())
			data[source.Ref] = f.Get(source.Namespace, source.Name)
		}
		r.resolve(ctx, added, data, state)
	}
}

// resolve gives a rule its content, once its sources and all that its writes depend on have been read.
func (r *Rules) resolve(ctx context.Context, target *rule.Rule, data map[rule.Ref]*rule.SourceData, sourceState feed.State) {
	state := feed.CombineStates(sourceState, r.targets.FollowTargetsOf(ctx, target))
	if state.Err != nil {
		target.Problem = &rule.Problem{Reason: v1alpha1.ReasonSourceUnreadable, Message: unreadableMessage(state.Err)}
	} else if state.Listed {
		target.Resolve(data)
	}

	if argo := r.argoCDState(); target.ServesApplications() && (!argo.Listed || argo.Err != nil) {
		target.ArgoProblem = &rule.Problem{Reason: v1alpha1.ReasonArgoCDUnreadable}
		if argo.Err != nil {
			target.ArgoProblem.Message = unreadableMessage(argo.Err)
		}
	}
}

func unreadableMessage(err error) string {
	if apierrors.IsForbidden(err) {
		return err.Error() + "; grant Berth list and watch on it"
	}
	return err.Error()
}
