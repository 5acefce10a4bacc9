package stack

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/test/testcluster"
)

// SpokePrefix begins the name of each cluster that Berth serves.
const SpokePrefix = "spoke-"

// Spoke is a further control plane that Argo CD and Berth deploy to.
type Spoke struct {
	*testcluster.Cluster
	// Name and Server are what an Application's destination may say.
	Name, Server string
	// Secret registers it on the hub.
	Secret *corev1.Secret
}

// StartSpoke starts a control plane and registers it as SpokePrefix+suffix. The caller stops it.
func (s *Stack) StartSpoke(ctx context.Context, suffix string) (*Spoke, error) {
	cluster, err := testcluster.Start(ctx, testcluster.Options{Progress: s.progress, Lean: true})
	if err != nil {
		return nil, err
	}
	spoke := &Spoke{Cluster: cluster, Name: SpokePrefix + suffix}
	if err := s.register(ctx, spoke); err != nil {
		return nil, errors.Join(err, cluster.Stop())
	}
	return spoke, nil
}

func (s *Stack) register(ctx context.Context, spoke *Spoke) error {
	identity, err := spoke.InstallSpoke(ctx)
	if err != nil {
		return err
	}
	// Argo CD logs in with the same Secret as Berth, and needs far more than Berth's role.
	_, err = spoke.Kubectl(ctx, "create", "clusterrolebinding", "argocd", "--clusterrole=cluster-admin", "--user="+testcluster.HubUser)
	if err != nil {
		return err
	}
	spoke.Server = identity.Config.Host
	spoke.Secret, err = s.Register(ctx, identity.Registration(spoke.Name))
	return err
}
