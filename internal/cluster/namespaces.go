package cluster

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
)

// Namespaces are indexed under these prefixes.
const (
	claimantIndex = "claimant/"
	appSetIndex   = "set/"
)

// Namespaces follows every Namespace of a cluster.
type Namespaces struct {
	client       client.Reader
	installation string
	cache        *cache.Cache[*corev1.Namespace, plan.Namespace]
}

func newNamespaces(c client.WithWatch, installation string, listener Listener, maySleep cache.Signal) *Namespaces {
	n := &Namespaces{client: c, installation: installation}
	n.cache = cache.New(c,
		cache.Source{Description: "Namespaces", Heartbeat: true, NewList: func() client.ObjectList { return &corev1.NamespaceList{} }},
		cache.Handlers[*corev1.Namespace, plan.Namespace]{
			// This runs before the state is visible, so no pass sees a Namespace without a record that it has just lost.
			Trim: func(object *corev1.Namespace) *plan.Namespace {
				ns := plan.ReadNamespaceAfter(n.Get(object.Name), object, installation)
				listener.NamespaceSeen(ns)
				return ns
			},
			Index: indexKeys,
			Changed: func(before, after *plan.Namespace) {
				if after.MaySleep() && !before.MaySleep() {
					maySleep.Notify()
				}
				if !sameButForVersion(before, after) {
					listener.NamespaceChanged(before, after)
				}
			},
			StateChanged: listener.StateChanged,
		})
	return n
}

func indexKeys(ns *plan.Namespace) []string {
	var keys []string
	for _, claim := range ns.Claims() {
		keys = append(keys, claimantIndex+string(claim.UID))
	}
	for _, claim := range ns.Record.AllClaims() {
		if set := claim.ApplicationSet(); set != "" && !slices.Contains(keys, appSetIndex+set) {
			keys = append(keys, appSetIndex+set)
		}
	}
	return keys
}

func sameButForVersion(before, after *plan.Namespace) bool {
	if before == nil || after == nil {
		return false
	}
	same := *before
	same.ResourceVersion = after.ResourceVersion
	return reflect.DeepEqual(&same, after)
}

// State says how far the Namespaces can be trusted.
func (n *Namespaces) State() cache.State { return n.cache.State() }

// Get returns one, or nil.
func (n *Namespaces) Get(name string) *plan.Namespace { return n.cache.Get("", name) }

// All are all that exist, in no order.
func (n *Namespaces) All() []*plan.Namespace { return n.cache.All() }

// ClaimedBy are those whose record has a claim of an Application.
func (n *Namespaces) ClaimedBy(application types.UID) []*plan.Namespace {
	return n.cache.ByIndex(claimantIndex + string(application))
}

// OfAppSet are those with a claim, or a last claim, of an ApplicationSet, given as NAMESPACE/NAME.
func (n *Namespaces) OfAppSet(set string) []*plan.Namespace {
	return n.cache.ByIndex(appSetIndex + set)
}

// Put shows the result of a write at once.
func (n *Namespaces) Put(ns *corev1.Namespace) { n.cache.Put(ns) }

// Refresh reads a Namespace from the API server. It returns nil if there is none.
func (n *Namespaces) Refresh(ctx context.Context, name string) (*plan.Namespace, error) {
	if !plan.IsNamespaceName(name) {
		return nil, nil
	}
	cached := n.Get(name)
	var ns corev1.Namespace
	err := kube.RetryRead(func() error { return n.client.Get(ctx, client.ObjectKey{Name: name}, &ns) })
	switch {
	case err == nil:
		n.Put(&ns)
		return plan.ReadNamespace(&ns, n.installation), nil
	case !apierrors.IsNotFound(err):
		return nil, fmt.Errorf("cannot read namespace %s: %w", name, err)
	case cached != nil:
		n.cache.Forget("", name, cached.ResourceVersion)
	}
	return nil, nil
}
