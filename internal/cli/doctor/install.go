package doctor

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/kube"
)

const reinstall = "apply the install again"

func (e *checker) crd(_ context.Context, c *Check) error {
	if !e.View.Hub.Rules.HasSecretSyncs() {
		c.find(inspect.Object{Kind: kube.CRD.Kind, Name: v1alpha1.SecretSyncCRD}, "It is not installed, so only labelled Secrets are shared; %s", reinstall)
	}
	return nil
}

func (e *checker) controller(ctx context.Context, c *Check) error {
	home, d := e.Controller.Settings.Namespace, e.Controller.Deployment
	leader, err := installed.Leader(ctx, e.client, home)
	if err != nil {
		return err
	}
	lease := inspect.Object{Kind: "Lease", Namespace: home, Name: installed.Name}
	if leader != "" {
		c.Summary = fmt.Sprintf("%s holds %s", leader, lease)
		return nil
	}
	if d == nil {
		c.find(lease, "No controller is running: nobody holds the Lease, and no Deployment labelled %s=%s is known; install Berth", installed.Label, installed.Name)
		return nil
	}
	switch deployment := (inspect.Object{Kind: "Deployment", Namespace: d.Namespace, Name: d.Name}); {
	case d.Spec.Replicas != nil && *d.Spec.Replicas == 0:
		c.find(deployment, "No controller is running: it is scaled to 0; scale it up")
	case d.Status.ReadyReplicas == 0:
		c.find(deployment, "No controller is running: no Pod is ready; see kubectl -n %s describe pods -l %s=%s", d.Namespace, installed.Label, installed.Name)
	case e.Controller.DryRun:
		c.find(deployment, "It runs with --dry-run and writes nothing; take the flag out once its log looks right")
	case e.Controller.LeaderElect:
		c.find(deployment, "A Pod is ready, but none holds %s; see kubectl -n %s logs deployment/%s", lease, d.Namespace, d.Name)
	default:
		c.Summary = deployment.String() + " has a ready Pod"
	}
	return nil
}

// policies each have a binding of the same name.
var policies = []struct{ name, risk string }{
	{"berth-sources", "whoever may write a SecretSync can read any Secret"},
	{"berth-namespaces", "whoever may edit a Namespace can have Berth delete it"},
}

func (e *checker) admission(ctx context.Context, c *Check) error {
	for _, kind := range []struct{ name, resource string }{
		{"ValidatingAdmissionPolicy", "validatingadmissionpolicies"},
		{kube.AdmissionBinding.Kind, "validatingadmissionpolicybindings"},
	} {
		resource := schema.GroupVersionResource{Group: kube.AdmissionBinding.Group, Version: kube.AdmissionBinding.Version, Resource: kind.resource}
		list, err := e.metadata.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: installed.Label + "=" + installed.Name})
		if err != nil {
			return fmt.Errorf("cannot look for the admission policies: %w", err)
		}
		for _, policy := range policies {
			if !slices.ContainsFunc(list.Items, func(o metav1.PartialObjectMetadata) bool { return o.Name == policy.name }) {
				c.find(inspect.Object{Kind: kind.name, Name: policy.name}, "It is not installed, so %s; %s", policy.risk, reinstall)
			}
		}
	}
	return nil
}
