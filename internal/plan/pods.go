package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan/seed"
)

// Pod is what Berth reads of a Pod.
type Pod struct {
	Name            string
	UID             types.UID
	ResourceVersion string
	Created         time.Time
	Account         string
	// Controller is the UID of what would make the Pod again, or empty.
	Controller types.UID

	PullSecrets []string
	// NamesPullSecrets says that its own manifest lists them. Kubernetes then adds none of the ServiceAccount's.
	NamesPullSecrets bool
	// FollowsReplacement says that its controller made it after Berth had replaced another for the same reason.
	FollowsReplacement bool
	// HasStarted says that one of its containers runs, or has run.
	HasStarted bool
	// FailsToPull is false if the registry has said that there is no such image, since no login cures that.
	FailsToPull bool
}

// ReadPod keeps what decisions need of a Pod.
func ReadPod(object *corev1.Pod) *Pod {
	pod := &Pod{
		Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion, Created: object.CreationTimestamp.Time,
		Account: cmp.Or(object.Spec.ServiceAccountName, "default"), HasStarted: object.Status.Phase != corev1.PodPending,
	}
	if owner := metav1.GetControllerOf(object); owner != nil {
		pod.Controller = owner.UID
	}
	for _, entry := range object.Spec.ImagePullSecrets {
		pod.PullSecrets = append(pod.PullSecrets, entry.Name)
	}
	// What admission adds to a new Pod has no field manager.
	pod.NamesPullSecrets = len(pod.PullSecrets) > 0 && slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:imagePullSecrets"`)
	})
	imageIsMissing := false
	for _, c := range slices.Concat(object.Status.InitContainerStatuses, object.Status.ContainerStatuses) {
		hasRun := c.State.Running != nil || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil || c.RestartCount > 0
		pod.HasStarted = pod.HasStarted || hasRun
		if waiting := c.State.Waiting; waiting != nil && (waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff") {
			pod.FailsToPull = true
			imageIsMissing = imageIsMissing || strings.Contains(waiting.Message, ": not found") || strings.Contains(waiting.Message, "manifest unknown")
		}
	}
	pod.FailsToPull = pod.FailsToPull && !imageIsMissing
	return pod
}

// MissingPullSecrets are those that Berth has given the Pod's ServiceAccount and that the Pod lacks.
func (pod *Pod) MissingPullSecrets(accounts []*seed.Account) []string {
	var missing []string
	for _, account := range accounts {
		for _, name := range account.Added {
			if account.Name == pod.Account && slices.Contains(account.PullSecrets, name) && !slices.Contains(pod.PullSecrets, name) {
				missing = append(missing, name)
			}
		}
	}
	return missing
}

// planEarlyPods handles the Pods that were made before their ServiceAccount had its pull secret.
// Kubernetes gives a Pod those only at its creation, so such a Pod would fail to pull for ever.
func (p *planner) planEarlyPods() {
	hasCopy := func(name string) bool {
		return slices.ContainsFunc(p.Objects, func(o *seed.Object) bool { return o.Key() == seed.SecretKey(name) && o.IsCopy() })
	}
	for _, pod := range p.EarlyPods {
		missing := pod.MissingPullSecrets(p.Accounts)
		i := slices.IndexFunc(missing, hasCopy)
		if i < 0 || pod.HasStarted || !pod.FailsToPull || p.deletionLikely || p.Quota.isBerths(p.Installation()) {
			continue
		}
		problem := fmt.Sprintf("Pod %s in namespace %s fails to pull, and lacks the pull secret %s of ServiceAccount %s", pod.Name, p.Name, missing[i], pod.Account)
		if cure := p.cureForPod(pod); cure != "" {
			for _, object := range p.concernedWith(pod) {
				p.warn(object, v1alpha1.ReasonPodLacksPullSecret, problem+". "+cure)
			}
			continue
		}
		action := Action{Verb: ReplacePod, Object: p.podReference(pod), Pod: pod, Reason: "it fails to pull, and came before the pull secret " + missing[i]}
		for _, object := range p.concernedWith(pod) {
			action.Events = append(action.Events, Event{
				Regarding: object, Reason: v1alpha1.ReasonPodReplaced, Note: problem + ". Berth has deleted it, so that its controller makes one that has it",
			})
		}
		p.addAction(action)
	}
}

// cureForPod says what a user has to do about a Pod that Berth does not replace, or is empty.
func (p *planner) cureForPod(pod *Pod) string {
	switch {
	case pod.NamesPullSecrets:
		return "Its manifest has imagePullSecrets of its own, so Kubernetes adds no others; list this one there too"
	case pod.Controller == "":
		return "It has no controller, so Berth does not delete it; create it again"
	case pod.FollowsReplacement:
		return "Berth has replaced such a Pod before, to no avail; look for a webhook that sets imagePullSecrets, or list it in the Pod's template"
	case !p.Policy.ReplacePods:
		return "Berth runs with --replace-pods=false; delete the Pod"
	}
	return ""
}

// concernedWith are the Pod, and the Applications that claim its namespace.
func (p *planner) concernedWith(pod *Pod) []corev1.ObjectReference {
	objects := []corev1.ObjectReference{p.podReference(pod)}
	for _, claim := range p.Namespace.Claims() {
		objects = append(objects, claimantReference(claim))
	}
	return objects
}

func (p *planner) podReference(pod *Pod) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Name, Name: pod.Name, UID: pod.UID}
}
