package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

type objectCache = cache.Cache[client.Object, seed.Object]

// kindCaches follows the objects of one kind that Berth has written, and the others that have a name which it would write.
type kindCaches struct {
	kind     schema.GroupVersionKind
	client   *kindClient
	copies   *objectCache
	sameName *sameNameObjects
}

func (conn *Connection) newKindCaches(kind schema.GroupVersionKind) *kindCaches {
	k := &kindCaches{kind: kind, client: &kindClient{kind: kind, lister: conn.Lister, onFirstWatch: conn.listener.StateChanged}}
	if manifest.IsBuiltIn(kind) {
		k.client.current.Store(&conn.Client)
	}
	description := "the copies"
	if kind != manifest.Secret {
		description = "each " + kind.Kind + " of Berth's"
	}
	k.copies = conn.newObjectCache(k, cache.Source{Description: description, LabelSelector: v1alpha1.LabelCopy + "=true"})
	k.sameName = newSameNameObjects(conn, k)
	return k
}

// Run follows Berth's own objects until ctx ends, and then stops following the others too.
func (k *kindCaches) Run(ctx context.Context, resync time.Duration) {
	k.copies.Run(ctx, resync)
	k.sameName.stopAll()
}

// eachKind visits all that are followed.
func (conn *Connection) eachKind(visit func(*kindCaches)) {
	visit(conn.secrets)
	visit(conn.configMaps)
	conn.templateKinds.Each(visit)
}

// cachesOf is nil for a kind that is not followed.
func (conn *Connection) cachesOf(kind schema.GroupVersionKind) (found *kindCaches) {
	conn.eachKind(func(k *kindCaches) {
		if k.kind == kind {
			found = k
		}
	})
	return found
}

// ClientFor writes the objects of a kind that is followed.
func (conn *Connection) ClientFor(ctx context.Context, kind schema.GroupVersionKind) (client.Client, error) {
	if manifest.IsBuiltIn(kind) {
		return conn.Client, nil
	}
	if k := conn.cachesOf(kind); k != nil {
		return k.client.get(ctx)
	}
	return conn.Lister.ClientFor(ctx, kind)
}

// FollowTargetsOf starts following all that the writes of a rule with sources depend on, and says how far that has been read.
func (conn *Connection) FollowTargetsOf(ctx context.Context, r *rule.Rule) cache.State {
	state := conn.cachesOf(r.TargetKind()).sameName.follow(ctx, r.Name)
	if conn.hasPullSecret(r) {
		state = cache.CombineStates(state, conn.allAccounts.Need(ctx, struct{}{}).State())
		// No copy waits for the Pods.
		conn.earlyPods.pending.Need(ctx, struct{}{})
	}
	return state
}

// hasPullSecret reports whether a rule's copies are pull secrets. A broken rule has no content, so its copies tell.
func (conn *Connection) hasPullSecret(r *rule.Rule) bool {
	if r.ServiceAccounts != nil || r.WritesPullSecret() {
		return true
	}
	return r.Problem != nil && slices.ContainsFunc(conn.secrets.copies.All(), func(object *seed.Object) bool {
		return rule.IsPullSecret(object.Type) && object.Rule() == r.ID
	})
}

// FollowTemplate is FollowTargetsOf for a template. It is loading until each kind has been listed and is watched,
// or one has a problem. A list alone proves nothing, since Berth's role lets it list every kind.
func (conn *Connection) FollowTemplate(ctx context.Context, r *rule.Rule) (loading bool, problem *rule.Problem) {
	for output := range r.Outputs() {
		k := conn.cachesOf(output.Kind)
		if k != conn.secrets && k != conn.configMaps {
			k = conn.templateKinds.Need(ctx, output.Kind)
		}
		state := cache.CombineStates(k.copies.State(), k.sameName.follow(ctx, output.Name))
		loading = loading || !state.Listed || !k.client.watched.Load()
		if state.Listed {
			conn.neededKinds = append(conn.neededKinds, output.Kind.GroupKind())
		}
		problem = cmp.Or(problem, kindProblem(output.Kind, state.Err))
	}
	return loading && problem == nil, problem
}

func kindProblem(kind schema.GroupVersionKind, err error) *rule.Problem {
	if notServed, ok := errors.AsType[*kube.KindError](err); ok {
		return &rule.Problem{Reason: v1alpha1.ReasonUnknownKind, Message: notServed.Error()}
	}
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return &rule.Problem{Reason: v1alpha1.ReasonForbidden, Message: "Berth may not list and watch the kind " + kind.GroupKind().String() + "; " + GrantAdvice}
	}
	return &rule.Problem{Reason: v1alpha1.ReasonClusterUnreadable, Message: "Berth cannot read the kind " + kind.GroupKind().String() + "; check that its API answers"}
}

// GrantAdvice is the cure for a right that a template needs and Berth lacks.
const GrantAdvice = "give it list, watch, create, update, patch and delete on the kind, and bind on any role, in a ClusterRole labelled " +
	v1alpha1.LabelAggregateToTemplates + "=true"

// StopUnneeded stops following what has not been asked for since the last call.
func (conn *Connection) StopUnneeded() {
	conn.eachKind(func(k *kindCaches) { k.sameName.stopUnneeded() })
	conn.templateKinds.StopUnneeded()
	conn.neededKinds = nil
	conn.allAccounts.StopUnneeded()
	conn.earlyPods.pending.StopUnneeded()
}
