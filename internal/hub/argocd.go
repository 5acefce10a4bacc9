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
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/settings"
)

var errArgoCDOff = errors.New("Applications are not served with --argocd=false")

// ArgoCD follows Argo CD's objects.
type ArgoCD struct {
	settings   *settings.Settings
	group      *cache.Group
	namespaces Namespaces
	listener   Listener

	applications *cache.CustomResources[*argocd.Application, argocd.Application]
	appSets      *cache.CustomResources[*argocd.ApplicationSet, argocd.ApplicationSet]
	projects     *cache.CustomResources[*argocd.AppProject, argocd.AppProject]
	clusters     *cache.Cache[*corev1.Secret, Registration]
	argoSettings *cache.Cache[*corev1.ConfigMap, argocd.Settings]
	parameters   *cache.Cache[*corev1.ConfigMap, argocd.Parameters]
	history      *applicationHistory

	mu sync.Mutex
	// config is nil when it has to be built again.
	config *argocd.Config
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

	a.applications = cache.NewCustomResources(c, application.ApplicationFullName,
		cache.Source{
			Description: "Applications", MetadataKind: argocd.GroupVersion.WithKind(application.ApplicationKind),
			NewList: func() client.ObjectList { return &argocd.ApplicationList{} },
		},
		cache.Handlers[*argocd.Application, argocd.Application]{
			Trim: trimApplication, Index: applicationIndexKeys,
			Seen: a.history.recordApplication, Changed: a.listener.ApplicationChanged, StateChanged: stateChanged,
		})
	a.appSets = cache.NewCustomResources(c, application.ApplicationSetFullName,
		cache.Source{
			Description: "ApplicationSets", MetadataKind: argocd.GroupVersion.WithKind(application.ApplicationSetKind),
			NewList: func() client.ObjectList { return &argocd.ApplicationSetList{} },
		},
		cache.Handlers[*argocd.ApplicationSet, argocd.ApplicationSet]{
			Trim: trimAppSet, Seen: a.appSetSeen, Changed: a.appSetChanged, StateChanged: stateChanged,
		})
	a.projects = cache.NewCustomResources(c, application.AppProjectFullName,
		cache.Source{
			Description: "AppProjects", Namespace: argoNamespace, MetadataKind: argocd.GroupVersion.WithKind(application.AppProjectKind),
			NewList: func() client.ObjectList { return &argocd.AppProjectList{} },
		},
		configHandlers(a, stateChanged, trimProject))
	a.clusters = cache.New(c,
		cache.Source{
			Description: "Argo CD's cluster Secrets", Namespace: argoNamespace,
			LabelSelector: argocd.SecretTypeLabel + "=cluster", NewList: kube.NewSecretList,
		},
		configHandlers(a, stateChanged, a.trimRegistration))
	a.argoSettings = cache.New(c, configMapSource(argoNamespace, argocd.SettingsName),
		configHandlers(a, stateChanged, func(m *corev1.ConfigMap) *argocd.Settings { return new(argocd.SettingsFromConfigMap(m)) }))
	a.parameters = cache.New(c, configMapSource(argoNamespace, argocd.ParametersName),
		configHandlers(a, stateChanged, func(m *corev1.ConfigMap) *argocd.Parameters { return new(argocd.ParametersFromConfigMap(m)) }))
	return a
}

func configMapSource(namespace, name string) cache.Source {
	return cache.Source{Description: "ConfigMap " + name, Namespace: namespace, Name: name, NewList: kube.NewConfigMapList}
}

// configHandlers are for the caches that the Config is built from.
func configHandlers[O client.Object, T any](a *ArgoCD, stateChanged func(), trim func(O) *T) cache.Handlers[O, T] {
	return cache.Handlers[O, T]{
		Trim:         trim,
		Changed:      cache.UnlessEqual(func(*T) { a.configChanged() }),
		StateChanged: stateChanged,
	}
}

func (a *ArgoCD) configChanged() {
	a.mu.Lock()
	a.config = nil
	a.mu.Unlock()
	a.listener.ArgoCDConfigChanged()
}

func (a *ArgoCD) appSetChanged(before, after *argocd.ApplicationSet) {
	if argocd.ProjectOpenedBy(before, a.settings.ArgoNamespace) != argocd.ProjectOpenedBy(after, a.settings.ArgoNamespace) {
		a.configChanged()
	}
	cache.UnlessEqual(a.listener.AppSetChanged)(before, after)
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
func (a *ArgoCD) State() cache.State {
	if !a.settings.ArgoCD {
		return cache.State{Err: errArgoCDOff}
	}
	return cache.CombineStates(a.applications.State(), a.appSets.State(), a.projects.State(),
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
		Readable: readable, Config: a.Config(), NamespaceMissing: argoNamespace == nil,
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

// Config is Argo CD's projects, clusters and settings.
func (a *ArgoCD) Config() *argocd.Config {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.config == nil {
		a.config = a.buildConfig()
	}
	return a.config
}

func (a *ArgoCD) buildConfig() *argocd.Config {
	config := &argocd.Config{
		Namespace:           a.settings.ArgoNamespace,
		LocalServers:        a.settings.LocalServers,
		ManageNamespacesFor: a.settings.ManageNamespacesFor,
		OpenedProjects:      a.settings.OpenedProjects(),
		Projects:            map[string]*argocd.AppProject{},
	}
	for _, set := range a.appSets.All() {
		if project := argocd.ProjectOpenedBy(set, config.Namespace); project != "" {
			config.OpenedProjects = append(config.OpenedProjects, project)
		}
	}
	for _, project := range a.projects.All() {
		config.Projects[project.Name] = project
	}
	for _, registration := range a.clusters.All() {
		config.Clusters = append(config.Clusters, registration.Cluster)
	}
	if argoSettings := a.argoSettings.Get(config.Namespace, argocd.SettingsName); argoSettings != nil {
		config.Settings = *argoSettings
	}
	if parameters := a.parameters.Get(config.Namespace, argocd.ParametersName); parameters != nil {
		config.Parameters = *parameters
	}
	config.Serve(a.settings.Clusters)
	return config
}
