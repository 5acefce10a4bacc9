package view

import (
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/feed"
)

var errArgoOff = errors.New("Applications are not served with --argocd=false")

// argo follows Argo CD's objects.
type argo struct {
	view         *View
	applications *custom[*argocd.Application, argocd.Application]
	sets         *custom[*argocd.ApplicationSet, argocd.ApplicationSet]
	projects     *custom[*argocd.AppProject, argocd.AppProject]
	clusters     *feed.Feed[*corev1.Secret, argocd.Cluster]
	settings     *feed.Feed[*corev1.ConfigMap, argocd.Settings]
	parameters   *feed.Feed[*corev1.ConfigMap, argocd.Parameters]
	history      *history
	departures   departures

	mu sync.Mutex
	// snapshot is nil when it has to be built again.
	snapshot *argocd.Installation
}

func newArgo(v *View) *argo {
	a := &argo{view: v, history: newHistory()}
	home := v.settings.ArgoNamespace
	a.applications = newCustom(v.client, application.ApplicationFullName,
		feed.Source{What: "Applications", NewList: func() client.ObjectList { return &argocd.ApplicationList{} }},
		feed.Handlers[*argocd.Application, argocd.Application]{
			Trim: trimApplication, Index: applicationTerms, Witness: a.witnessApplication, Changed: a.applicationChanged, StateChanged: a.stateChanged,
		})
	a.sets = newCustom(v.client, application.ApplicationSetFullName,
		feed.Source{What: "ApplicationSets", NewList: func() client.ObjectList { return &argocd.ApplicationSetList{} }},
		feed.Handlers[*argocd.ApplicationSet, argocd.ApplicationSet]{
			Trim: trimSet, Witness: a.witnessSet, Changed: unlessEqual(a.setChanged), StateChanged: a.stateChanged,
		})
	a.projects = newCustom(v.client, application.AppProjectFullName,
		feed.Source{What: "AppProjects", Namespace: home, NewList: func() client.ObjectList { return &argocd.AppProjectList{} }},
		feed.Handlers[*argocd.AppProject, argocd.AppProject]{
			Trim: trimProject, Changed: unlessEqual(func(*argocd.AppProject) { a.installationChanged() }), StateChanged: a.stateChanged,
		})
	a.clusters = feed.New(v.client,
		feed.Source{What: "Argo CD's cluster Secrets", Namespace: home, Labels: argocd.SecretTypeLabel + "=cluster", NewList: newSecretList},
		feed.Handlers[*corev1.Secret, argocd.Cluster]{
			Trim:    func(s *corev1.Secret) *argocd.Cluster { return new(argocd.ClusterFromSecret(s)) },
			Changed: unlessEqual(func(*argocd.Cluster) { a.installationChanged() }), StateChanged: a.stateChanged,
		})
	a.settings = feed.New(v.client,
		feed.Source{What: "ConfigMap " + argocd.SettingsName, Namespace: home, Name: argocd.SettingsName, NewList: newConfigMapList},
		feed.Handlers[*corev1.ConfigMap, argocd.Settings]{
			Trim:    func(c *corev1.ConfigMap) *argocd.Settings { return new(argocd.SettingsFromConfigMap(c)) },
			Changed: unlessEqual(func(*argocd.Settings) { a.installationChanged() }), StateChanged: a.stateChanged,
		})
	a.parameters = feed.New(v.client,
		feed.Source{What: "ConfigMap " + argocd.ParametersName, Namespace: home, Name: argocd.ParametersName, NewList: newConfigMapList},
		feed.Handlers[*corev1.ConfigMap, argocd.Parameters]{
			Trim:    func(c *corev1.ConfigMap) *argocd.Parameters { return new(argocd.ParametersFromConfigMap(c)) },
			Changed: unlessEqual(func(*argocd.Parameters) { a.installationChanged() }), StateChanged: a.stateChanged,
		})
	return a
}

func newSecretList() client.ObjectList    { return &corev1.SecretList{} }
func newConfigMapList() client.ObjectList { return &corev1.ConfigMapList{} }

// unlessEqual passes over writes that changed nothing that Berth keeps.
func unlessEqual[T any](changed func(*T)) func(before, after *T) {
	return func(before, after *T) {
		if !reflect.DeepEqual(before, after) {
			changed(either(before, after))
		}
	}
}

func (a *argo) start(ctx context.Context) {
	if !a.view.settings.ArgoCD {
		return
	}
	a.applications.start(ctx, a.view)
	a.sets.start(ctx, a.view)
	a.projects.start(ctx, a.view)
	a.view.follow(ctx, a.clusters, a.settings, a.parameters)
}

func (a *argo) state() feed.State {
	if !a.view.settings.ArgoCD {
		return feed.State{Err: errArgoOff}
	}
	return joint(a.applications.state(), a.sets.state(), a.projects.state(), a.clusters.State(), a.settings.State(), a.parameters.State())
}

// refresh reads everything afresh. The CRDs come last: a removal of Argo CD that
// has touched any object has reached them too.
func (a *argo) refresh(ctx context.Context) error {
	for _, refresh := range []func(context.Context) error{
		a.applications.refresh, a.sets.refresh, a.projects.refresh, a.clusters.Refresh, a.settings.Refresh,
		a.applications.crd.Refresh, a.projects.crd.Refresh,
	} {
		if err := insist(func() error { return refresh(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func (a *argo) stateChanged() {
	a.view.rules.wake.raise()
	a.view.progress.raise()
	a.view.touchAll(Bulk)
}

func (a *argo) installationChanged() {
	a.mu.Lock()
	a.snapshot = nil
	a.mu.Unlock()
	for _, app := range a.applications.All() {
		a.touch(app, Repair)
	}
}

func (a *argo) installation() *argocd.Installation {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.snapshot != nil {
		return a.snapshot
	}
	s := a.view.settings
	a.snapshot = &argocd.Installation{
		Namespace: s.ArgoNamespace, LocalServers: s.LocalServers, ManageNamespacesFor: s.ManageNamespacesFor, Projects: map[string]*argocd.AppProject{},
	}
	for _, project := range a.projects.All() {
		a.snapshot.Projects[project.Name] = project
	}
	for _, cluster := range a.clusters.All() {
		a.snapshot.Clusters = append(a.snapshot.Clusters, *cluster)
	}
	if settings := a.settings.Get(s.ArgoNamespace, argocd.SettingsName); settings != nil {
		a.snapshot.Settings = *settings
	}
	if parameters := a.parameters.Get(s.ArgoNamespace, argocd.ParametersName); parameters != nil {
		a.snapshot.Parameters = *parameters
	}
	return a.snapshot
}

// Installation is Argo CD's projects, clusters and settings.
func (v *View) Installation() *argocd.Installation { return v.argo.installation() }

// HasArgoCD reports whether the Application CRD is installed and in use.
func (v *View) HasArgoCD() bool { return v.argo.applications.served() != "" }
