package memoryapi

import (
	"github.com/argoproj/argo-cd/v2/pkg/apis/application"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
)

// InstallArgoCD adds Argo CD's CRDs and its namespace.
func (s *Server) InstallArgoCD() {
	s.Store(Namespace("argocd"))
	for _, name := range []string{application.ApplicationFullName, application.ApplicationSetFullName, application.AppProjectFullName} {
		s.Store(CRD(name))
	}
}

// CRD is the metadata of a CustomResourceDefinition.
func CRD(name string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{Kind: "CustomResourceDefinition"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// Namespace has only a name.
func Namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// Application lies in argocd, and targets the namespace of its own name.
func Application(name string) *argocd.Application {
	return &argocd.Application{
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name},
		Spec:       argocd.ApplicationSpec{Destination: argocd.Destination{Server: argocd.InClusterServer, Namespace: name}},
	}
}

// SharedSecret is a labelled Secret in berth-system.
func SharedSecret(name string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "berth-system", Name: name, Labels: map[string]string{v1alpha1.LabelShare: "true"}},
		Data:       map[string][]byte{"token": []byte("one")},
	}
}
