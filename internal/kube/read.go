package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ReadTimeout bounds a series of reads that something waits for.
const ReadTimeout = time.Minute

// RetryRead tries a read up to three times, with no delay, while its error may be transient. A
// teardown needs over a dozen reads, which on a flaky connection would seldom all succeed in a row.
func RetryRead(read func() error) error {
	mayBeTransient := func(err error) bool { return !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) }
	return retry.OnError(wait.Backoff{Steps: 3}, mayBeTransient, read)
}

// NewMetadataList is an empty list for the metadata of a kind.
func NewMetadataList(kind schema.GroupVersionKind) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

// NewSecretList is an empty list of Secrets.
func NewSecretList() client.ObjectList { return &corev1.SecretList{} }

// NewConfigMapList is an empty list of ConfigMaps.
func NewConfigMapList() client.ObjectList { return &corev1.ConfigMapList{} }
