package kit

import (
	"fmt"
	"maps"

	"github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/internal/argocd"
)

// InCluster is the URL under which Argo CD knows its own cluster.
const InCluster = "https://kubernetes.default.svc"

// AppOption changes an Application before it is created.
type AppOption func(*argocd.Application)

// App creates a managed Application in argocd. Its destination is the namespace of its own name.
func (k *Kit) App(name string, options ...AppOption) *argocd.Application {
	k.T.Helper()
	app := &argocd.Application{
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name, Labels: Pairs("berth.dev/managed=true")},
		Spec:       argocd.ApplicationSpec{Project: "default", Destination: argocd.Destination{Server: k.DestinationServer(), Namespace: name}},
	}
	for _, option := range options {
		option(app)
	}
	k.Create(app)
	return app
}

// Preview creates an Application and waits for its claim.
func (k *Kit) Preview(name string, options ...AppOption) *argocd.Application {
	k.T.Helper()
	app := k.App(name, options...)
	k.AwaitClaim(app)
	return app
}

// AwaitClaim waits until the destination's record names the Application and the Namespace's UID.
func (k *Kit) AwaitClaim(app *argocd.Application) {
	k.T.Helper()
	k.Eventually(func() bool {
		r := k.Record(app.Spec.Destination.Namespace)
		return r.Claim(app.UID) != nil && r.UID != ""
	}).Should(gomega.BeTrue(), "Application %s has no claim", app.Name)
}

// Close deletes an Application and waits until it is gone.
func (k *Kit) Close(app *argocd.Application) {
	k.T.Helper()
	k.Delete(app)
	k.AwaitGone(app)
}

// Set creates an ApplicationSet. more is YAML to merge into it, and may be empty.
func (k *Kit) Set(name, more string) client.Object {
	k.T.Helper()
	set := k.Apply(fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %s, namespace: argocd}
spec:
  generators: []
  template: {metadata: {}, spec: {project: default, destination: {}}}`, name))
	if more != "" {
		k.Patch(set, more)
	}
	return set
}

// Project creates an AppProject from its spec in YAML. Where that is silent, it permits everything.
func (k *Kit) Project(name, spec string) client.Object {
	k.T.Helper()
	project := &argocd.AppProject{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name}}
	k.Must(yaml.UnmarshalStrict([]byte(spec), &project.Spec))
	if project.Spec.Destinations == nil {
		project.Spec.Destinations = []argocd.Destination{{Server: "*", Namespace: "*"}}
	}
	if project.Spec.ClusterResourceWhitelist == nil {
		project.Spec.ClusterResourceWhitelist = []argocd.ResourcePattern{{Group: "*", Kind: "*"}}
	}
	k.Create(project)
	return project
}

// Into sets the destination namespace.
func Into(namespace string) AppOption {
	return func(app *argocd.Application) { app.Spec.Destination.Namespace = namespace }
}

// OnCluster sets the destination's URL and name.
func OnCluster(server, name string) AppOption {
	return func(app *argocd.Application) { app.Spec.Destination.Server, app.Spec.Destination.Name = server, name }
}

// InProject sets the AppProject.
func InProject(project string) AppOption {
	return func(app *argocd.Application) { app.Spec.Project = project }
}

// StoredIn sets the Application's own namespace.
func StoredIn(namespace string) AppOption {
	return func(app *argocd.Application) { app.Namespace = namespace }
}

// Unmanaged takes the label off.
func Unmanaged(app *argocd.Application) { delete(app.Labels, "berth.dev/managed") }

// Labelled adds labels, each as key=value.
func Labelled(entries ...string) AppOption {
	return func(app *argocd.Application) { maps.Copy(app.Labels, Pairs(entries...)) }
}

// Annotated sets the annotations, each as key=value.
func Annotated(entries ...string) AppOption {
	return func(app *argocd.Application) { app.Annotations = Pairs(entries...) }
}

// Finalized adds finalizers.
func Finalized(finalizers ...string) AppOption {
	return func(app *argocd.Application) { app.Finalizers = append(app.Finalizers, finalizers...) }
}

// OwnedBy makes it an Application that a set has generated.
func OwnedBy(set client.Object) AppOption {
	return func(app *argocd.Application) {
		app.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, argocd.GroupVersion.WithKind("ApplicationSet"))}
	}
}

// Conditions are the messages in an Application's status, by type.
func (k *Kit) Conditions(app *argocd.Application) map[string]string {
	k.T.Helper()
	current := &argocd.Application{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name}}
	k.Must(k.reload(current))
	messages := map[string]string{}
	for _, condition := range current.Status.Conditions {
		messages[condition.Type] = condition.Message
	}
	return messages
}
