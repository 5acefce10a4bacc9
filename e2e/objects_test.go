package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	argoNamespace = "argocd"

	berthFinalizer     = "berth.dev/teardown"
	generatedFinalizer = "post-delete-finalizer.argocd.argoproj.io/berth"

	// skipValidation spares Argo CD much of the work of a sync, for tests that need many.
	skipValidation = "Validate=false"

	pullSecret   = "registry"
	dockerConfig = `{"auths":{"registry.example.com":{}}}`

	webConfigMap = `
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {greeting: hello}`

	webDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      imagePullSecrets: [{name: registry}]
      containers: [{name: web, image: registry.example.com/web}]`
)

func managed() map[string]string { return map[string]string{"berth.dev/managed": "true"} }

func deploying(source *argov1.ApplicationSource, namespace string) argov1.ApplicationSpec {
	return argov1.ApplicationSpec{
		Project:     "default",
		Source:      source,
		Destination: argov1.ApplicationDestination{Server: argov1.KubernetesInternalAPIServerAddr, Namespace: namespace},
		SyncPolicy: &argov1.SyncPolicy{
			Automated:   &argov1.SyncPolicyAutomated{Prune: true, SelfHeal: true},
			SyncOptions: argov1.SyncOptions{"CreateNamespace=true"},
			// A sync fails while its namespace is missing or Terminating.
			Retry: &argov1.RetryStrategy{Limit: 100, Backoff: &argov1.Backoff{Duration: "1s", MaxDuration: "2s"}},
		},
	}
}

// newApplication is managed, cascades, and deploys to the namespace of its own name.
func newApplication(name string, source *argov1.ApplicationSource) *argov1.Application {
	return &argov1.Application{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: argoNamespace, Name: name,
			Labels: managed(), Finalizers: []string{argov1.ResourcesFinalizerName},
		},
		Spec: deploying(source, name),
	}
}

// labelPlace is where an ApplicationSet opts in.
type labelPlace string

const (
	onTemplate labelPlace = "template"
	onSet      labelPlace = "set"
)

var labelPlaces = []labelPlace{onTemplate, onSet}

// newSet generates an Application for each element; see listing.
func newSet(name string, label labelPlace, elements ...string) *argov1.ApplicationSet {
	set := &argov1.ApplicationSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: argoNamespace, Name: name},
		Spec: argov1.ApplicationSetSpec{
			Generators: listing(elements...),
			Template: argov1.ApplicationSetTemplate{
				ApplicationSetTemplateMeta: argov1.ApplicationSetTemplateMeta{Name: "{{name}}"},
				Spec:                       deploying(web, "{{namespace}}"),
			},
		},
	}
	if label == onSet {
		set.Labels = managed()
	} else {
		set.Spec.Template.Labels = managed()
	}
	return set
}

// listing takes elements of the form "application:namespace", or one name for both.
func listing(elements ...string) []argov1.ApplicationSetGenerator {
	list := &argov1.ListGenerator{Elements: []apiextensionsv1.JSON{}}
	for _, element := range elements {
		name, namespace, found := strings.Cut(element, ":")
		if !found {
			namespace = name
		}
		list.Elements = append(list.Elements, apiextensionsv1.JSON{Raw: fmt.Appendf(nil, `{"name":%q,"namespace":%q}`, name, namespace)})
	}
	return []argov1.ApplicationSetGenerator{{List: list}}
}

func setElements(t *testing.T, set *argov1.ApplicationSet, elements ...string) {
	t.Helper()
	change(t, set, func() { set.Spec.Generators = listing(elements...) })
}

func commit(t *testing.T, manifests ...string) *argov1.ApplicationSource {
	t.Helper()
	source, err := cluster.Repository.Commit(t.Context(), manifests...)
	must(t, err)
	return source
}
