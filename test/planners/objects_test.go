package planners_test

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

const (
	farServer     = "https://far.example.com"
	hookFinalizer = "post-delete-finalizer.argocd.argoproj.io"
	onDelete      = v1alpha1.AnnotationOnDelete
	keepUntil     = v1alpha1.AnnotationKeepUntil
	newerRecord   = `{"version":99,"claims":{}}`
	gracePeriod   = v1alpha1.AnnotationGracePeriod
)

var everyKind = []argocd.ResourcePattern{{Group: "*", Kind: "*"}}

func openProject(name string) *argocd.AppProject {
	return &argocd.AppProject{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: argocd.AppProjectSpec{
		Destinations: []argocd.Destination{{Server: "*", Namespace: "*"}}, ClusterResourceWhitelist: everyKind,
	}}
}

func (w *world) project() *argocd.AppProjectSpec { return &w.argo.Config.Projects["web"].Spec }

func (w *world) forbid(kind string) {
	w.project().NamespaceResourceBlacklist = []argocd.ResourcePattern{{Kind: kind}}
}

func (w *world) breakGlobalProjects() {
	w.argo.Config.Settings = argocd.SettingsFromConfigMap(&corev1.ConfigMap{Data: map[string]string{"globalProjects": "{"}})
}

// namespace is made by someone else, some time ago.
func (w *world) namespace(age time.Duration) *corev1.Namespace {
	w.ns = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: w.name, UID: w.uid(), CreationTimestamp: metav1.NewTime(w.stamp().Add(-age)),
		Labels: map[string]string{}, Annotations: map[string]string{},
	}}
	w.accounts["default"] = &seed.Account{Namespace: w.name, Name: "default"}
	return w.ns
}

// app is managed and has Argo CD's resources finalizer.
func (w *world) app(name string) *plan.Application {
	app := &plan.Application{Application: &argocd.Application{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "argocd", Name: name, UID: w.uid(), CreationTimestamp: w.stamp(),
			Labels: map[string]string{v1alpha1.LabelManaged: "true"}, Annotations: map[string]string{},
		},
		Spec: argocd.ApplicationSpec{Project: "web", Destination: argocd.Destination{Server: argocd.InClusterServer, Namespace: w.name}},
	}}
	setFinalizers(app, argocd.ResourcesFinalizer)
	w.apps = append(w.apps, app)
	return app
}

func (w *world) unmanaged(name string) *plan.Application {
	app := w.app(name)
	clear(app.Labels)
	return app
}

// generated is an Application whose set has the label.
func (w *world) generated(name string) *plan.Application {
	app := w.unmanaged(name)
	if w.set == nil {
		w.set = &argocd.ApplicationSet{ObjectMeta: metav1.ObjectMeta{
			Namespace: "argocd", Name: "previews", UID: "set",
			Labels: map[string]string{v1alpha1.LabelManaged: "true"}, Annotations: map[string]string{},
		}}
	}
	app.AppSet = w.set
	app.OwnerReferences = []metav1.OwnerReference{{APIVersion: "argoproj.io/v1alpha1", Kind: "ApplicationSet", Name: "previews", UID: "set"}}
	return app
}

// setFinalizers also does what the watch handler and the API server do.
func setFinalizers(app *plan.Application, finalizers ...string) {
	app.Finalizers = finalizers
	app.Cascade = app.Cascade.After(app.Application)
	app.Gone = app.DeletionTimestamp != nil && len(finalizers) == 0
}

func dropFinalizers(app *plan.Application, unwanted ...string) {
	setFinalizers(app, slices.DeleteFunc(slices.Clone(app.Finalizers), func(f string) bool { return slices.Contains(unwanted, f) })...)
}

// startDeleting leaves Argo CD's finalizers in place.
func (w *world) startDeleting(app *plan.Application) {
	if app.DeletionTimestamp == nil {
		app.DeletionTimestamp = new(w.stamp())
	}
	setFinalizers(app, app.Finalizers...)
}

// remove deletes Applications, and lets Argo CD finish with them.
func (w *world) remove(apps ...*plan.Application) {
	for _, app := range apps {
		w.startDeleting(app)
		dropFinalizers(app, argocd.ResourcesFinalizer, hookFinalizer)
	}
}

// cascade deletes what an Application deployed and has not marked, and what those objects own, if it has Argo CD's resources finalizer.
func (w *world) cascade(app *plan.Application) {
	for _, resource := range app.Status.Resources {
		i := slices.IndexFunc(w.contents, func(o lifecycle.Object) bool {
			return o.Kind == resource.Kind && o.Name == resource.Name && o.KeepMark == ""
		})
		if i >= 0 && argocd.Cascades(app.Finalizers) {
			uid := w.contents[i].UID
			w.contents = slices.DeleteFunc(w.contents, func(o lifecycle.Object) bool { return o.UID == uid || slices.Contains(o.Owners, uid) })
		}
	}
}

// endSync ends a sync, and waits for Berth to look at what it has deployed.
func (w *world) endSync(app *plan.Application) {
	w.t.Helper()
	app.Operation, app.Status.OperationState = nil, argocd.OperationState{Phase: "Succeeded", FinishedAt: new(w.stamp())}
	w.settle()
	w.wait(5 * time.Second)
}

// vanish takes an Application away while Berth is down.
func (w *world) vanish(app *plan.Application) {
	w.startDeleting(app)
	setFinalizers(app)
	w.restart()
}

var (
	deployment  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	cronJob     = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	database    = schema.GroupKind{Group: "example.com", Kind: "Database"}
	configMap   = schema.GroupKind{Kind: "ConfigMap"}
	secretKind  = schema.GroupKind{Kind: "Secret"}
	volumeClaim = schema.GroupKind{Kind: "PersistentVolumeClaim"}
)

const (
	syncOptions = "argocd.argoproj.io/sync-options"
	helmPolicy  = "helm.sh/resource-policy"
)

// put adds an object to the namespace, with annotations as pairs of a key and a value.
func (w *world) put(kind schema.GroupKind, name string, annotations ...string) *lifecycle.Object {
	object := &metav1.ObjectMeta{Namespace: w.name, Name: name, UID: w.uid(), CreationTimestamp: metav1.NewTime(start.Add(-time.Minute)), Annotations: map[string]string{}}
	for pair := range slices.Chunk(annotations, 2) {
		object.Annotations[pair[0]] = pair[1]
	}
	read := lifecycle.ReadObject(kind, object)
	w.contents = append(slices.DeleteFunc(w.contents, func(o lifecycle.Object) bool { return o.ObjectID == read.ObjectID }), read)
	return &w.contents[len(w.contents)-1]
}

// deployObject is put for an object in an Application's status.resources.
func (w *world) deployObject(app *plan.Application, kind schema.GroupKind, name string, annotations ...string) *lifecycle.Object {
	app.Status.Resources = append(app.Status.Resources, argocd.Resource{Group: kind.Group, Kind: kind.Kind, Namespace: w.name, Name: name})
	object := w.put(kind, name, annotations...)
	object.AppliedByArgoCD = true
	return object
}

// deploy gives an Application a Deployment, which a cascade would delete.
func (w *world) deploy(app *plan.Application, name string) { w.deployObject(app, deployment, name) }

func (w *world) keepVolumes(names ...string) {
	for _, name := range names {
		w.put(volumeClaim, name, helmPolicy, "keep")
	}
}

// wipeMetadata is a sync with Replace=true.
func (w *world) wipeMetadata() {
	clear(w.ns.Labels)
	clear(w.ns.Annotations)
}

// inSet is a settled preview of a live set.
func inSet(t reporter) (*world, *plan.Application) {
	t.Helper()
	w := newWorld(t)
	app := w.generated("web")
	w.settle()
	w.now = w.now.Add(time.Hour)
	return w, app
}

func forApplications() *rule.Targets { return &rule.Targets{Applications: &rule.Applications{}} }
func forNamespaces() *rule.Targets   { return &rule.Targets{Names: parse.Patterns{"*"}} }
func forNobody() *rule.Targets       { return &rule.Targets{Names: parse.Patterns{"elsewhere"}} }

func content(value string) *rule.Content {
	data := map[string][]byte{"key": []byte(value)}
	return &rule.Content{Type: corev1.SecretTypeOpaque, Data: data, Digest: rule.DigestOf(data)}
}

// share adds the youngest rule.
func (w *world) share(name string, targets *rule.Targets) *rule.Rule {
	r := &rule.Rule{
		ID: rule.SecretSyncID(name), Name: name, Origin: "origin", Targets: targets, Content: content(name),
		Sources: []rule.Source{{Ref: rule.Ref{Kind: rule.KindSecret, Namespace: "berth-system", Name: name}}},
	}
	w.rules.Rules = append(w.rules.Rules, r)
	return r
}

func (w *world) pull() *rule.Rule { return w.rules.Get(rule.SecretSyncID("pull")) }

func breakRule(r *rule.Rule, reason string) {
	r.Content, r.Problem = nil, &rule.Problem{Reason: reason}
	if reason == v1alpha1.ReasonInvalidRule {
		r.Targets = nil
	}
}

// foreign is a Secret that Berth did not make.
func (w *world) foreign(name string) *seed.Object {
	w.secrets[name] = &seed.Object{Kind: manifest.Secret, Type: corev1.SecretTypeOpaque, Digest: content("foreign").Digest, ObjectMeta: metav1.ObjectMeta{
		Namespace: w.name, Name: name, UID: w.uid(), Labels: map[string]string{}, Annotations: map[string]string{},
	}}
	return w.secrets[name]
}

// edit returns a stored Secret that shares no memory with an earlier Plan.
func (w *world) edit(name string) *seed.Object {
	secret := *w.secrets[name]
	secret.ObjectMeta = *secret.DeepCopy()
	w.secrets[name] = &secret
	return &secret
}

// withoutCascade is a settled preview whose Application has never had Argo CD's resources finalizer.
func withoutCascade(t reporter) (*world, *plan.Application) {
	t.Helper()
	w := newWorld(t)
	app := w.app("web")
	app.Finalizers, app.Cascade = nil, plan.Cascade{}
	w.settle()
	return w, app
}

// opened is a settled preview with the Application web.
func opened(t reporter) (*world, *plan.Application) {
	t.Helper()
	w := newWorld(t)
	app := w.app("web")
	w.settle()
	return w, app
}
