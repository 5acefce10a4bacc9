package permission_test

import (
	"context"
	"slices"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	listers "github.com/argoproj/argo-cd/v2/pkg/client/listers/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/argo"
	"github.com/argoproj/argo-cd/v2/util/db"
	"github.com/argoproj/argo-cd/v2/util/settings"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-dev/berth/internal/argocd"
)

// oracle answers with the functions that Argo CD's application controller calls.
type oracle struct {
	configMap *corev1.ConfigMap
	secrets   []*corev1.Secret
	projects  cache.Indexer
	settings  *settings.SettingsManager
	db        db.ArgoDB
}

func newOracle(ctx context.Context, configMap *corev1.ConfigMap, secrets []*corev1.Secret) *oracle {
	objects := []runtime.Object{configMap, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "argocd-secret", Namespace: argoNamespace, Labels: configMap.Labels},
	}}
	for _, secret := range secrets {
		objects = append(objects, secret)
	}
	clientset := fake.NewSimpleClientset(objects...)
	manager := settings.NewSettingsManager(ctx, clientset, argoNamespace)
	return &oracle{
		configMap: configMap,
		secrets:   secrets,
		projects:  cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}),
		settings:  manager,
		db:        db.NewDB(argoNamespace, manager, clientset),
	}
}

// resolve returns the destination's cluster, or nil.
func (o *oracle) resolve(ctx context.Context, destination argov1.ApplicationDestination) *argov1.Cluster {
	if argo.ValidateDestination(ctx, &destination, o.db) != nil {
		return nil
	}
	cluster, err := o.db.GetCluster(ctx, destination.Server)
	if err != nil {
		return nil
	}
	return cluster
}

// admit returns the Application's merged project, or nil if Argo CD refuses it.
func (o *oracle) admit(ctx context.Context, app *argov1.Application) *argov1.AppProject {
	project, err := argo.GetAppProject(app, listers.NewAppProjectLister(o.projects), argoNamespace, o.settings, o.db, ctx)
	if err != nil {
		return nil
	}
	if problems, err := argo.ValidatePermissions(ctx, app.Spec.DeepCopy(), project, o.db); err != nil || len(problems) > 0 {
		return nil
	}
	return project
}

// withoutOwnClusters is a merged project that lacks the destinations which its own clusters add.
func (o *oracle) withoutOwnClusters(name string) (*argov1.AppProject, error) {
	lister := listers.NewAppProjectLister(o.projects)
	project, err := lister.AppProjects(argoNamespace).Get(name)
	if err != nil {
		return nil, err
	}
	return argo.GetAppVirtualProject(project.DeepCopy(), lister, o.settings)
}

// manages and the second half of Namespace in kinds restate checks that Argo CD
// makes only against a live cluster, when it compares and syncs.
func manages(cluster *argov1.Cluster, namespace string) bool {
	return len(cluster.Namespaces) == 0 || slices.Contains(cluster.Namespaces, namespace)
}

func kinds(project *argov1.AppProject, cluster *argov1.Cluster) argocd.Permission {
	return argocd.Permission{
		Namespace: project.IsGroupKindPermitted(schema.GroupKind{Kind: "Namespace"}, false) &&
			(len(cluster.Namespaces) == 0 || cluster.ClusterResources),
		Secrets:         project.IsGroupKindPermitted(schema.GroupKind{Kind: "Secret"}, true),
		ServiceAccounts: project.IsGroupKindPermitted(schema.GroupKind{Kind: "ServiceAccount"}, true),
	}
}
