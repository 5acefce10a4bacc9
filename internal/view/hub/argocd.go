package hub

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/settings"
	"github.com/berth-dev/berth/internal/view/feed"
)

var errArgoCDOff = errors.New("Applications are not served with --argocd=false")

// ArgoCD follows Argo CD's objects.
type ArgoCD struct {
	settings   *settings.Settings
	group      *feed.Group
	namespaces Namespaces
	listener   Listener

	applications *feed.CustomResources[*argocd.Application, argocd.Application]
	appSets      *feed.CustomResources[*argocd.ApplicationSet, argocd.ApplicationSet]
	projects     *feed.CustomResources[*argocd.AppProject, argocd.AppProject]
	clusters     *feed.Feed[*corev1.Secret, Registration]
	argoSettings *feed.Feed[*corev1.ConfigMap, argocd.Settings]
	parameters   *feed.Feed[*corev1.ConfigMap, argocd.Parameters]
	history      *applicationHistory

	mu sync.Mutex
	// installation is nil when it has to be built again.
	installation *argocd.Installation
}

// newArgoCD calls rebuildRules when its state changes, since a rule for Applications reports whether they can be read.
func newArgoCD(options Options, rebuildRules func()) *ArgoCD {
	a := &ArgoCD{
		settings: options.Settings, group: options.Group, namespaces: options.Namespaces, listener: options.Listener,
		history: newApplicationHistory(),
	}
	stateChanged := func() {
		rebuildRules()
		a.listener.ArgoCDStateChanged()
	}
	c, argoNamespace := options.Client, options.Settings.ArgoNamespace

	a.applications = feed.NewCustomResources(c, application.ApplicationFullName,
		feed.Source{
			Description: "Applications", MetadataKind: argocd.GroupVersion.WithKind(application.ApplicationKind),
			NewList: func() client.ObjectList { return &argocd.ApplicationList{} },
		},
		feed.Handlers[*argocd.Application, argocd.Application]{
			Trim: trimApplication, Index: applicationIndexKeys,
			Seen: a.history.recordApplication, Changed: a.listener.ApplicationChanged, StateChanged: stateChanged,
		})
	a.appSets = feed.NewCustomResources(c, application.ApplicationSetFullName,
		feed.Source{
			Description: "ApplicationSets", MetadataKind: argocd.GroupVersion.WithKind(application.ApplicationSetKind),
			NewList: func() client.ObjectList { return &argocd.ApplicationSetList{} },
		},
		feed.Handlers[*argocd.ApplicationSet, argocd.ApplicationSet]{
			Trim: trimAppSet, Seen: a.appSetSeen, Changed: a.appSetChanged, StateChanged: stateChanged,
		})
	a.projects = feed.NewCustomResources(c, application.AppProjectFullName,
		feed.Source{
			Description: "AppProjects", Namespace: argoNamespace, MetadataKind: argocd.GroupVersion.WithKind(application.AppProjectKind),
			NewList: func() client.ObjectList { return &argocd.AppProjectList{} },
		},
		installationHandlers(a, stateChanged, trimProject))
	a.clusters = feed.New(c,
		feed.Source{
			Description: "Argo CD's cluster Secrets", Namespace: argoNamespace,
			LabelSelector: argocd.SecretTypeLabel + "=cluster", NewList: kube.NewSecretList,
		},
		installationHandlers(a, stateChanged, a.trimRegistration))
	a.argoSettings = feed.New(c, configMapSource(argoNamespace, argocd.SettingsName),
		installationHandlers(a, stateChanged, func(m *corev1.ConfigMap) *argocd.Settings { return new(argocd.SettingsFromConfigMap(m)) }))
	a.parameters = feed.New(c, configMapSource(argoNamespace, argocd.ParametersName),
		installationHandlers(a, stateChanged, func(m *corev1.ConfigMap) *argocd.Parameters { return new(argocd.ParametersFromConfigMap(m)) }))
	return a
}

func configMapSource(namespace, name string) feed.Source {
	return feed.Source{Description: "ConfigMap " + name, Namespace: namespace, Name: name, NewList: kube.NewConfigMapList}
}

// installationHandlers are for the feeds that the Installation is built from.
func installationHandlers[O client.Object, T any](a *ArgoCD, stateChanged func(), trim func(O) *T) feed.Handlers[O, T] {
	return feed.Handlers[O, T]{
		Trim:         trim,
		Changed:      feed.UnlessEqual(func(*T) { a.installationChanged() }),
		StateChanged: stateChanged,
	}
}

func (a *ArgoCD) installationChanged() {
	a.mu.Lock()
	a.installation = nil
	a.mu.Unlock()
	a.listener.InstallationChanged()
}

func (a *ArgoCD) appSetChanged(before, after *argocd.ApplicationSet) {
	if argocd.ProjectOpenedBy(before, a.settings.ArgoNamespace) != argocd.ProjectOpenedBy(after, a.settings.ArgoNamespace) {
		a.installationChanged()
	}
	feed.UnlessEqual(a.listener.AppSetChanged)(before, after)
}

func (a *ArgoCD) start(ctx context.Context) {
	if !a.settings.ArgoCD {
		return
	}
	a.applications.Start(ctx, a.group)
	a.appSets.Start(ctx, a.group)
	a.projects.Start(ctx, a.group)
	a.group.Run(ctx, a.clusters, a.argoSettings, a.parameters)
}

// State says how far Argo CD's objects can be trusted.
func (a *ArgoCD) State() feed.State {
	if !a.settings.ArgoCD {
		return feed.State{Err: errArgoCDOff}
	}
	return feed.CombineStates(a.applications.State(), a.appSets.State(), a.projects.State(),
		a.clusters.State(), a.argoSettings.State(), a.parameters.State())
}

// Installed reports whether the Application CRD exists and Berth serves it.
func (a *ArgoCD) Installed() bool { return a.applications.CRD() != "" }

// Refresh reads from the API server all that the end of a claim depends on: Argo CD's
// objects, its own namespace, and the namespaces that hold the Applications in question.
func (a *ArgoCD) Refresh(ctx context.Context, appNamespaces []string) error {
	// The CRDs come after the objects: if a removal of Argo CD has taken any object, it shows in them too.
	for _, refresh := range []func(context.Context) error{
		a.applications.Refresh, a.appSets.Refresh, a.projects.Refresh, a.clusters.Refresh, a.argoSettings.Refresh,
		a.applications.RefreshCRD, a.projects.RefreshCRD,
	} {
		if err := kube.RetryRead(func() error { return refresh(ctx) }); err != nil {
			return err
		}
	}
	names := slices.Concat(appNamespaces, []string{a.settings.ArgoNamespace})
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if _, err := a.namespaces.Refresh(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// Observe is the state of Argo CD for the planner, with the UIDs of some namespaces
// that hold Applications. readable is State().Listed from before the Applications were read.
func (a *ArgoCD) Observe(readable bool, appNamespaces []string) plan.Argo {
	argoNamespace := a.namespaces.Get(a.settings.ArgoNamespace)
	argo := plan.Argo{
		Readable: readable, Installation: a.Installation(), NamespaceMissing: argoNamespace == nil,
		AppNamespaces: map[string]types.UID{},
	}
	// Applications in other namespaces outlive Argo CD's own, but their projects do not.
	if a.projects.LiveCRD() != "" && !argoNamespace.Terminating() {
		argo.CRD = a.applications.LiveCRD()
	}
	for _, name := range appNamespaces {
		argo.AppNamespaces[name] = a.namespaces.Get(name).LiveUID()
	}
	return argo
}

// Installation is Argo CD's projects, clusters and settings.
func (a *ArgoCD) Installation() *argocd.Installation {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.installation == nil {
		a.installation = a.buildInstallation()
	}
	return a.installation
}

func (a *ArgoCD) buildInstallation() *argocd.Installation {
	installation := &argocd.Installation{
		Namespace:           a.settings.ArgoNamespace,
		LocalServers:        a.settings.LocalServers,
		ManageNamespacesFor: a.settings.ManageNamespacesFor,
		OpenedProjects:      a.settings.OpenedProjects(),
		Projects:            map[string]*argocd.AppProject{},
	}
	for _, set := range a.appSets.All() {
		if project := argocd.ProjectOpenedBy(set, installation.Namespace); project != "" {
			installation.OpenedProjects = append(installation.OpenedProjects, project)
		}
	}
	for _, project := range a.projects.All() {
		installation.Projects[project.Name] = project
	}
	for _, registration := range a.clusters.All() {
		installation.Clusters = append(installation.Clusters, registration.Cluster)
	}
	if argoSettings := a.argoSettings.Get(installation.Namespace, argocd.SettingsName); argoSettings != nil {
		installation.Settings = *argoSettings
	}
	if parameters := a.parameters.Get(installation.Namespace, argocd.ParametersName); parameters != nil {
		installation.Parameters = *parameters
	}
	installation.Serve(a.settings.Clusters)
	return installation
}
