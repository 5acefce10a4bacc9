package pullretry

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/seed"
)

// Pod is what Berth reads of a pending Pod.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	Created         time.Time
	Account         string
	// Controller is the UID of what would make the Pod again, or empty.
	Controller types.UID

	PullSecrets []string
	// NamesPullSecrets says that its own manifest lists them. Kubernetes then adds none of the ServiceAccount's.
	NamesPullSecrets bool
	// HasStarted says that one of its containers runs, or has run.
	// Init containers do not count, since Kubernetes may run those again at any time.
	HasStarted bool
	// FailsToPull says that a container waits for an image which a login may get it.
	FailsToPull bool

	// FollowsReplacement says that its controller made it after Berth had replaced another, and that it has no more pull secrets.
	FollowsReplacement bool
}

// ReadPod keeps what decisions need of a Pod.
func ReadPod(object *corev1.Pod) *Pod {
	containers := slices.Concat(object.Status.InitContainerStatuses, object.Status.ContainerStatuses)
	pod := &Pod{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion,
		Created: object.CreationTimestamp.Time, Account: cmp.Or(object.Spec.ServiceAccountName, "default"),
		HasStarted:  slices.ContainsFunc(object.Status.ContainerStatuses, hasRun),
		FailsToPull: object.DeletionTimestamp == nil && slices.ContainsFunc(containers, mayNeedLogin),
	}
	if owner := metav1.GetControllerOf(object); owner != nil {
		pod.Controller = owner.UID
	}
	for _, entry := range object.Spec.ImagePullSecrets {
		pod.PullSecrets = append(pod.PullSecrets, entry.Name)
	}
	// What admission adds to a new Pod has no field manager.
	pod.NamesPullSecrets = len(pod.PullSecrets) > 0 && slices.ContainsFunc(object.ManagedFields, seed.ManagesPullSecrets)
	return pod
}

func hasRun(c corev1.ContainerStatus) bool {
	return c.State.Running != nil || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil || c.RestartCount > 0
}

// mayNeedLogin reports whether a container fails to pull, unless the registry says that there is no such image.
func mayNeedLogin(c corev1.ContainerStatus) bool {
	waiting := c.State.Waiting
	if waiting == nil || waiting.Reason != "ErrImagePull" && waiting.Reason != "ImagePullBackOff" {
		return false
	}
	return !strings.Contains(waiting.Message, ": not found") && !strings.Contains(waiting.Message, "manifest unknown")
}
