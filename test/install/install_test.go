package install

import (
	"errors"
	"fmt"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/install/manifest"
)

var berthsOwn = client.MatchingLabels{"app.kubernetes.io/name": "berth"}

func TestTheRestrictedStandardAdmitsThePod(t *testing.T) {
	var pods corev1.PodList
	manifest.Eventually(t, func() error {
		if err := admin.List(t.Context(), &pods, client.InNamespace(home), berthsOwn); err != nil || len(pods.Items) > 0 {
			return err
		}
		return errors.New("the Deployment has no Pod")
	})
	spec := pods.Items[0].Spec
	container := spec.Containers[0]
	if !*container.SecurityContext.ReadOnlyRootFilesystem {
		t.Error("the root file system is writable")
	}
	if r := container.Resources; r.Requests.Cpu().IsZero() || r.Requests.Memory().IsZero() || r.Limits.Memory().IsZero() {
		t.Errorf("the Pod lacks requests or a memory limit: %v", r)
	}
	passesLimit := slices.ContainsFunc(container.Env, func(env corev1.EnvVar) bool {
		if env.Name != "CONTAINER_MEMORY_LIMIT" || env.ValueFrom == nil {
			return false
		}
		field := env.ValueFrom.ResourceFieldRef
		return field != nil && field.Resource == "limits.memory" && field.Divisor.Value() == 1
	})
	if !passesLimit {
		t.Errorf("CONTAINER_MEMORY_LIMIT does not follow the memory limit in bytes: %v", container.Env)
	}
	if slices.ContainsFunc(container.Env, func(env corev1.EnvVar) bool { return env.Name == "GOMEMLIMIT" }) {
		t.Error("the Pod sets GOMEMLIMIT, which turns off the headroom below its memory limit")
	}

	// Only the restricted standard refuses this one, so that is the standard in force.
	spec.SecurityContext.RunAsNonRoot = nil
	lax := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "lax"}, Spec: spec}
	manifest.Must(t, outcome(admin.Create(t.Context(), lax, client.DryRunAll), `violates PodSecurity "restricted`))
}

func TestCloudLoginPutsTheCommandWhereTheFlagSays(t *testing.T) {
	set := manifest.Build(t, cluster, "cloud-login")
	spec := manifest.Get[appsv1.Deployment](t, set, "Deployment/berth").Spec.Template.Spec
	copier, controller := spec.InitContainers[0], spec.Containers[0]
	copied := copier.Command[len(copier.Command)-1]
	if path.Base(copied) != "argocd-k8s-auth" {
		t.Errorf("as %s, Argo CD's binary would be another program", copied)
	}
	if !slices.Contains(controller.Args, "--cluster-commands=argocd-k8s-auth="+copied) {
		t.Errorf("the arguments do not map argocd-k8s-auth to %s: %v", copied, controller.Args)
	}
	mount := corev1.VolumeMount{Name: spec.Volumes[0].Name, MountPath: path.Dir(copied)}
	if !reflect.DeepEqual(copier.VolumeMounts, []corev1.VolumeMount{mount}) {
		t.Errorf("the init container cannot write %s: %v", copied, copier.VolumeMounts)
	}
	mount.ReadOnly = true
	if !reflect.DeepEqual(controller.VolumeMounts, []corev1.VolumeMount{mount}) {
		t.Errorf("the controller lacks a read-only mount of %s: %v", copied, controller.VolumeMounts)
	}

	// The namespace enforces the restricted standard.
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "cloud-login"}, Spec: spec}
	manifest.Must(t, admin.Create(t.Context(), pod, client.DryRunAll))
}

func TestASecondApplyChangesNothing(t *testing.T) {
	versions := func() string {
		// The controllers write to the Deployment and the policies, so those go by generation.
		text, err := cluster.Kubectl(t.Context(), "get", "-k", manifest.Path(t, "config"), "-o",
			`go-template={{range .items}}{{.kind}} {{or .metadata.generation .metadata.resourceVersion}}, {{end}}`)
		manifest.Must(t, err)
		return text
	}
	before := versions()
	_, err := cluster.Kubectl(t.Context(), "apply", "--warnings-as-errors", "-k", manifest.Path(t, "config"))
	manifest.Must(t, err)
	if after := versions(); after != before {
		t.Errorf("before: %s\nafter:  %s", before, after)
	}
}

func TestThePoliciesTypeCheck(t *testing.T) {
	applyFolder(t, cluster, spokeFolder)
	for _, name := range []string{"berth-namespaces", "berth-sources", "berth-templates"} {
		var policy admissionv1.ValidatingAdmissionPolicy
		manifest.Eventually(t, func() error {
			if err := admin.Get(t.Context(), client.ObjectKey{Name: name}, &policy); err != nil || policy.Status.TypeChecking != nil {
				return err
			}
			return errors.New("it has not been checked yet")
		})
		for _, warning := range policy.Status.TypeChecking.ExpressionWarnings {
			t.Errorf("%s: %s: %s", name, warning.FieldRef, warning.Warning)
		}
	}
}

func TestEverySampleApplies(t *testing.T) {
	samples, err := os.ReadDir(manifest.Path(t, "config", "samples"))
	manifest.Must(t, err)
	for _, major := range []int{2, 3} {
		manifest.Must(t, cluster.InstallArgoCD(t.Context(), major))
		for _, sample := range samples {
			t.Run(fmt.Sprintf("%s beside Argo CD %d", sample.Name(), major), func(t *testing.T) {
				// Not manifest.Apply, since Kubernetes warns of the name of Argo CD's own finalizer.
				_, err := cluster.Kubectl(t.Context(), "apply", "--dry-run=server", "-f", manifest.Path(t, "config", "samples", sample.Name()))
				manifest.Must(t, err)
			})
		}
	}
}

func TestNoSampleWritesOverAnother(t *testing.T) {
	samples, err := os.ReadDir(manifest.Path(t, "config", "samples"))
	manifest.Must(t, err)
	files := map[string]string{}
	for _, sample := range samples {
		for object := range manifest.Split(t, manifest.Read(t, "config", "samples", sample.Name())) {
			if other := files[object]; other != "" {
				t.Errorf("%s is in both %s and %s", object, other, sample.Name())
			}
			files[object] = sample.Name()
		}
	}
}

func TestEveryComponentApplies(t *testing.T) {
	manifest.InstallMonitoring(t, cluster)
	all := manifest.Components(t)
	choices := [][]string{all}
	for _, component := range all {
		choices = append(choices, []string{component})
	}
	for _, components := range choices {
		t.Run(strings.Join(components, "+"), func(t *testing.T) {
			set := manifest.Build(t, cluster, components...)
			manifest.Apply(t, cluster, set, "--dry-run=server")
			for id := range set {
				labels := manifest.Get[metav1.PartialObjectMetadata](t, set, id).Labels
				if name := labels["app.kubernetes.io/name"]; name != "berth" && name != "berth-waker" {
					t.Errorf("%s lacks the label app.kubernetes.io/name=berth or berth-waker", id)
				}
			}
		})
	}
}
