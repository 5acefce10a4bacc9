package view

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/feed"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// newNamespaces follows every Namespace.
func (v *View) newNamespaces() *feed.Feed[*corev1.Namespace, plan.Namespace] {
	return feed.New(v.client,
		feed.Source{What: "Namespaces", NewList: func() client.ObjectList { return &corev1.NamespaceList{} }},
		feed.Handlers[*corev1.Namespace, plan.Namespace]{
			Trim:         v.trimNamespace,
			Index:        namespaceTerms,
			Changed:      v.namespaceChanged,
			StateChanged: func() { v.rules.wake.raise(); v.progress.raise() },
		})
}

// trimNamespace runs before a state is visible, so no pass sees a Namespace without a record that it has just lost.
func (v *View) trimNamespace(object *corev1.Namespace) *plan.Namespace {
	ns := plan.ReadNamespaceAfter(v.namespaces.Get("", object.Name), object)
	v.argo.history.recordClaims(ns)
	return ns
}

func claimsOn(ns *plan.Namespace) []record.Claim {
	if ns == nil || ns.Record == nil {
		return nil
	}
	return ns.Record.Claims
}

func (v *View) namespaceChanged(before, after *plan.Namespace) {
	if before != nil && after != nil {
		same := *before
		if same.ResourceVersion = after.ResourceVersion; reflect.DeepEqual(&same, after) {
			return
		}
	}
	name := either(before, after).Name
	v.touch(name, Urgent)
	if name == v.settings.ArgoNamespace && (before == nil || after == nil || liveUID(before) != liveUID(after)) {
		v.touchAll(Repair)
	}
	if liveUID(before) != liveUID(after) {
		for _, app := range v.argo.applications.Lookup(homeTerm + name) {
			v.argo.touch(app, Urgent)
		}
		if v.rules.holdsRules(name) {
			v.rules.wake.raise()
		}
	}
	for _, claim := range claimsOn(before) {
		if !after.Live() || after.Record.Claim(claim.UID) == nil {
			v.argo.claimEnded(claim)
		}
	}
}

func either[T any](before, after *T) *T {
	if after != nil {
		return after
	}
	return before
}

func liveUID(ns *plan.Namespace) types.UID {
	if ns.Live() {
		return ns.UID
	}
	return ""
}

// Namespaces are all that exist, in no order.
func (v *View) Namespaces() []*plan.Namespace { return v.namespaces.All() }

// Namespace returns one, or nil.
func (v *View) Namespace(name string) *plan.Namespace { return v.namespaces.Get("", name) }

// WroteNamespace shows the result of a write at once.
func (v *View) WroteNamespace(ns *corev1.Namespace) { v.namespaces.Put(ns) }

// RefreshNamespace reads a Namespace afresh. It returns nil if there is none.
func (v *View) RefreshNamespace(ctx context.Context, name string) (*plan.Namespace, error) {
	if !plan.IsNamespaceName(name) {
		return nil, nil
	}
	cached := v.namespaces.Get("", name)
	var ns corev1.Namespace
	switch err := insist(func() error { return v.client.Get(ctx, client.ObjectKey{Name: name}, &ns) }); {
	case err == nil:
		v.namespaces.Put(&ns)
		return plan.ReadNamespace(&ns), nil
	case !apierrors.IsNotFound(err):
		return nil, fmt.Errorf("cannot read namespace %s: %w", name, err)
	case cached != nil:
		v.namespaces.Forget("", name, cached.ResourceVersion)
	}
	return nil, nil
}
