package view

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// origins are the UIDs of the live source namespaces. A rule can vanish before
// a watch shows that its CRD or namespace is going, so those are read afresh first.
func (b *rulebook) origins(ctx context.Context) []types.UID {
	if !b.originsChecked {
		if err := b.checkOrigins(ctx); err != nil {
			if ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot tell whether Berth is being removed; keeping the copies of deleted rules")
				time.AfterFunc(time.Second, b.wake.raise)
			}
			return nil
		}
		b.originsChecked = true
	}
	var origins []types.UID
	for _, name := range b.homes() {
		if ns := b.view.namespaces.Get("", name); ns.Live() {
			origins = append(origins, ns.UID)
		}
	}
	return origins
}

func (b *rulebook) checkOrigins(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for _, name := range b.homes() {
		if _, err := b.view.RefreshNamespace(ctx, name); err != nil {
			return err
		}
	}
	return b.syncs.crd.Refresh(ctx)
}

// homes are the namespaces in which a labelled Secret is a rule.
func (b *rulebook) homes() []string {
	if b.view.settings.Deckhouse() {
		return slices.Concat(b.view.settings.SourceNamespaces, []string{metav1.NamespaceDefault})
	}
	return b.view.settings.SourceNamespaces
}

func (b *rulebook) holdsRules(namespace string) bool { return slices.Contains(b.homes(), namespace) }

// IsSourceNamespace reports whether a labelled Secret in a namespace can be a rule.
func (v *View) IsSourceNamespace(name string) bool { return v.rules.holdsRules(name) }
