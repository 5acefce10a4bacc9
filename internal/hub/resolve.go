package hub

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/rule"
)

func (r *Rules) addSecretSyncs(ctx context.Context, snapshot *rule.Snapshot) {
	origin := r.secretSyncs.CRD()
	var valid []*rule.Rule
	refs := sets.New[rule.Ref]()
	for _, sync := range r.secretSyncs.All() {
		added := rule.FromSecretSync(sync)
		added.Origin, added.FirstVersion = origin, sync.ResourceVersion
		snapshot.Rules = append(snapshot.Rules, added)
		if added.Problem != nil {
			continue
		}
		valid = append(valid, added)
		for _, source := range added.Sources {
			refs.Insert(source.Ref)
		}
	}

	readings := r.sources.read(ctx, refs)
	for _, added := range valid {
		data, state := map[rule.Ref]*rule.SourceData{}, cache.State{Listed: true}
		for _, source := range added.Sources {
			state = cache.CombineStates(state, readings[source.Ref].state)
			data[source.Ref] = readings[source.Ref].data
		}
		r.resolve(ctx, added, data, state)
		noteReadError(added, r.secretSyncs.State().Err)
	}
}

func (r *Rules) addTemplates(ctx context.Context, snapshot *rule.Snapshot) {
	origin := r.templates.CRD()
	for _, template := range r.templates.All() {
		added := rule.FromTemplate(template)
		added.Origin, added.FirstVersion = origin, template.ResourceVersion
		snapshot.Rules = append(snapshot.Rules, added)
		if added.Problem != nil {
			continue
		}
		if added.Targets.SelectsCluster(rule.Hub) {
			added.Template.Loading, added.Template.HubProblem = r.targets.FollowTemplate(ctx, added)
		}
		noteReadError(added, cmp.Or(r.templates.State().Err, r.targets.State().Err))
		r.noteArgoCDState(added)
	}
}

// resolve gives a rule its content, once its sources and all that its writes depend on have been read.
// Through an outage the rule goes on with what was last seen, but not once the right to read that is withdrawn.
func (r *Rules) resolve(ctx context.Context, target *rule.Rule, data map[rule.Ref]*rule.SourceData, sourceState cache.State) {
	// The content comes first, since its type says whether ServiceAccounts have to be read.
	resolved := *target
	if sourceState.Listed {
		resolved.Sources = slices.Clone(target.Sources)
		resolved.Resolve(data)
	}
	state := cache.CombineStates(sourceState, r.targets.FollowTargetsOf(ctx, &resolved))
	switch {
	case state.Listed && !apierrors.IsForbidden(state.Err):
		*target = resolved
	case state.Answered():
		target.Problem = &rule.Problem{Reason: v1alpha1.ReasonSourceUnreadable, Message: unreadableMessage(state.Err)}
	}
	if target.Problem == nil {
		noteReadError(target, cmp.Or(state.Err, r.targets.State().Err))
	}

	r.noteArgoCDState(target)
}

func (r *Rules) noteArgoCDState(target *rule.Rule) {
	if argo := r.argoCDState(); target.ServesApplications() && (!argo.Listed || argo.Err != nil) {
		target.ArgoProblem = &rule.Problem{Reason: v1alpha1.ReasonArgoCDUnreadable}
		if argo.Answered() {
			target.ArgoProblem.Message = unreadableMessage(argo.Err)
		}
	}
}

func noteReadError(target *rule.Rule, err error) {
	if err != nil && target.ReadProblem == nil {
		target.ReadProblem = &rule.Problem{
			Reason:  v1alpha1.ReasonClusterUnreadable,
			Message: "Berth goes on with what it last saw, so copies may be missing or out of date: " + unreadableMessage(err),
		}
	}
}

func unreadableMessage(err error) string {
	if apierrors.IsForbidden(err) {
		return err.Error() + "; grant Berth list and watch on it"
	}
	return err.Error()
}
