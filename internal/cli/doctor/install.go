package doctor

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/kube"
)

const reinstallAdvice = "apply the install again"

func (d *doctor) checkCRD(_ context.Context, check *Check) error {
	for _, crd := range []string{v1alpha1.SecretSyncCRD, v1alpha1.NamespaceTemplateCRD} {
		if !d.View.Hub.Rules.HasCRD(crd) {
			check.addFinding(inspect.Object{Kind: kube.CRD.Kind, Name: crd}, "It is not installed, so there can be no rule of that kind; %s", reinstallAdvice)
		}
	}
	return nil
}

func (d *doctor) checkController(ctx context.Context, check *Check) error {
	namespace := d.Controller.Settings.Namespace
	deployment := d.Controller.Deployment
	leader, err := installed.FindLeader(ctx, d.client, namespace)
	if err != nil {
		return err
	}
	lease := inspect.Object{Kind: "Lease", Namespace: namespace, Name: kube.LeaseName}
	if leader.ReadError != "" {
		check.addFinding(lease, "The controller cannot read part of the cluster, and goes on with what it last saw: %s", leader.ReadError)
	}
	if leader.Identity != "" {
		d.isRunning = true
		check.Summary = fmt.Sprintf("%s holds %s", leader.Identity, lease)
		return nil
	}
	if deployment == nil {
		check.addFinding(lease, "No controller is running: nobody holds the Lease, and no Deployment labelled %s=%s is known; install Berth",
			installed.Label, installed.Name)
		return nil
	}
	object := inspect.Object{Kind: "Deployment", Namespace: deployment.Namespace, Name: deployment.Name}
	switch {
	case deployment.Spec.Replicas != nil && *deployment.Spec.Replicas == 0:
		check.addFinding(object, "No controller is running: it is scaled to 0; scale it up")
	case deployment.Status.ReadyReplicas == 0:
		check.addFinding(object, "No controller is running: no Pod is ready; see kubectl -n %s describe pods -l %s=%s",
			deployment.Namespace, installed.Label, installed.Name)
	case d.Controller.DryRun:
		check.addFinding(object, "It runs with --dry-run and writes nothing; take the flag out once its log looks right")
	case d.Controller.LeaderElect:
		check.addFinding(object, "A Pod is ready, but none holds %s; see kubectl -n %s logs deployment/%s",
			lease, deployment.Namespace, deployment.Name)
	default:
		check.Summary = object.String() + " has a ready Pod"
	}
	return nil
}

// policy is an admission policy of an install. It has a binding of the same name.
type policy struct{ name, risk string }

var (
	sourcesPolicy    = policy{"berth-sources", "whoever may write a SecretSync can read any Secret"}
	namespacesPolicy = policy{cluster.NamespacePolicy, "berth.dev/expires and berth.dev/adopt do not count, and whoever may edit a Namespace can take its protection off"}
	templatesPolicy  = policy{"berth-templates", "whoever may write a NamespaceTemplate can have Berth write what they may not"}
)

func (d *doctor) checkAdmission(ctx context.Context, check *Check) error {
	return checkPolicies(ctx, check, d.metadata, "", reinstallAdvice, sourcesPolicy, namespacesPolicy, templatesPolicy)
}

// checkPolicies looks for policies on one cluster, whose name is empty for the hub.
func checkPolicies(ctx context.Context, check *Check, c metadata.Interface, cluster, advice string, policies ...policy) error {
	for _, kind := range []struct{ name, resource string }{
		{"ValidatingAdmissionPolicy", "validatingadmissionpolicies"},
		{kube.AdmissionBinding.Kind, "validatingadmissionpolicybindings"},
	} {
		resource := kube.AdmissionBinding.GroupVersion().WithResource(kind.resource)
		list, err := c.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: installed.Label + "=" + installed.Name})
		if err != nil {
			return fmt.Errorf("cannot look for the admission policies: %w", err)
		}
		for _, policy := range policies {
			if !slices.ContainsFunc(list.Items, func(o metav1.PartialObjectMetadata) bool { return o.Name == policy.name }) {
				check.addFinding(inspect.Object{Cluster: cluster, Kind: kind.name, Name: policy.name}, "It is not installed, so %s; %s", policy.risk, advice)
			}
		}
	}
	return nil
}
