package hub

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/kube"
)

// A rule's origin is the CRD or the namespace that holds it. If a rule goes while its
// origin stays, a user has deleted it. If both go, Berth is being uninstalled.

// liveSourceNamespaces are the UIDs of the source namespaces that are not going. A rule can
// vanish before a watch shows that its origin is going, so after that the origins are read again.
func (r *Rules) liveSourceNamespaces(ctx context.Context) []types.UID {
	if !r.originsChecked {
		if err := r.refreshOrigins(ctx); err != nil {
			if ctx.Err() == nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot tell whether Berth is being removed; keeping the copies of deleted rules")
				time.AfterFunc(time.Second, r.Rebuild)
			}
			return nil
		}
		r.originsChecked = true
	}
	var uids []types.UID
	for _, name := range r.sourceNamespaces() {
		if ns := r.namespaces.Get(name); ns.Live() {
			uids = append(uids, ns.UID)
		}
	}
	return uids
}

func (r *Rules) refreshOrigins(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, kube.ReadTimeout)
	defer cancel()
	for _, name := range r.sourceNamespaces() {
		if _, err := r.namespaces.Refresh(ctx, name); err != nil {
			return err
		}
	}
	if r.templates.CRD() != "" {
		if err := r.templates.RefreshCRD(ctx); err != nil {
			return err
		}
	}
	return r.secretSyncs.RefreshCRD(ctx)
}

func (r *Rules) sourceNamespaces() []string {
	if r.settings.Deckhouse() {
		return slices.Concat(r.settings.Sources(), []string{metav1.NamespaceDefault})
	}
	return r.settings.Sources()
}

// IsSourceNamespace reports whether a labelled Secret in a namespace can be a rule.
func (r *Rules) IsSourceNamespace(name string) bool {
	return slices.Contains(r.sourceNamespaces(), name)
}
