package hub

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
)

// Registration is one of Argo CD's cluster Secrets.
type Registration struct {
	argocd.Cluster
	UID types.UID
	// Config has the credentials. It is kept only if --clusters lists the cluster.
	Config []byte
}

func (a *ArgoCD) trimRegistration(secret *corev1.Secret) *Registration {
	registration := &Registration{Cluster: argocd.ClusterFromSecret(secret), UID: secret.UID}
	if a.isListed(registration) {
		registration.Config = secret.Data["config"]
	}
	return registration
}

func (a *ArgoCD) isListed(registration *Registration) bool {
	return parse.ClusterPatterns(a.settings.Clusters).Match(registration.ID())
}

// ListedRegistrations are those that --clusters lists, in no order. It reports false until they have been read.
func (a *ArgoCD) ListedRegistrations() ([]*Registration, bool) {
	listed := a.clusters.State().Listed
	return slices.DeleteFunc(a.clusters.All(), func(r *Registration) bool { return !a.isListed(r) }), listed
}
