package kube

import (
	"slices"
	"sync"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/manifest"
)

// Kinds that Berth reads by their metadata alone.
var (
	CRD              = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
	AdmissionBinding = schema.GroupVersionKind{
		Group: "admissionregistration.k8s.io", Version: "v1", Kind: "ValidatingAdmissionPolicyBinding",
	}
)

// CronJob is one of the WorkloadKinds.
var CronJob = batchv1.SchemeGroupVersion.WithKind("CronJob")

// WorkloadKinds are those of Kubernetes' own whose controllers make Pods or Jobs.
var WorkloadKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), appsv1.SchemeGroupVersion.WithKind("StatefulSet"), appsv1.SchemeGroupVersion.WithKind("DaemonSet"),
	corev1.SchemeGroupVersion.WithKind("ReplicationController"), batchv1.SchemeGroupVersion.WithKind("Job"), CronJob,
}

// Scheme has the types that Berth decodes.
var Scheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, eventsv1.AddToScheme, coordinationv1.AddToScheme,
		networkingv1.AddToScheme, discoveryv1.AddToScheme, rbacv1.AddToScheme, authorizationv1.AddToScheme, admissionv1.AddToScheme, v1alpha1.AddToScheme, argocd.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
})

func codecs() serializer.CodecFactory { return serializer.NewCodecFactory(Scheme()) }

// Mapper is fixed, so that Berth starts without discovery: a CRD that comes
// later, or a broken aggregated API, makes no difference to it.
var Mapper = sync.OnceValue(func() meta.RESTMapper {
	core := corev1.SchemeGroupVersion
	mapper := meta.NewDefaultRESTMapper(nil)
	clusterScoped := []schema.GroupVersionKind{
		CRD,
		AdmissionBinding,
		admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy"),
		core.WithKind("Namespace"),
		core.WithKind("PersistentVolume"),
		rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"),
		v1alpha1.GroupVersion.WithKind(v1alpha1.SecretSyncKind),
		v1alpha1.GroupVersion.WithKind(v1alpha1.NamespaceTemplateKind),
		authorizationv1.SchemeGroupVersion.WithKind("SubjectAccessReview"),
		authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"),
	}
	namespaced := []schema.GroupVersionKind{
		manifest.Secret, manifest.ConfigMap, manifest.ServiceAccount,
		manifest.ResourceQuota, manifest.LimitRange, manifest.NetworkPolicy, manifest.RoleBinding,
		core.WithKind("Pod"), core.WithKind("PersistentVolumeClaim"), core.WithKind("Event"),
		core.WithKind("Service"), networkingv1.SchemeGroupVersion.WithKind("Ingress"), discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"),
		appsv1.SchemeGroupVersion.WithKind("Deployment"),
		eventsv1.SchemeGroupVersion.WithKind("Event"),
		coordinationv1.SchemeGroupVersion.WithKind("Lease"),
		argocd.GroupVersion.WithKind(application.ApplicationKind),
		argocd.GroupVersion.WithKind(application.ApplicationSetKind),
		argocd.GroupVersion.WithKind(application.AppProjectKind),
	}
	for _, kind := range clusterScoped {
		mapper.Add(kind, meta.RESTScopeRoot)
	}
	for _, kind := range slices.Concat(namespaced, WorkloadKinds) {
		mapper.Add(kind, meta.RESTScopeNamespace)
	}
	return mapper
})
