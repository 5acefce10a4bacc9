package sleep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
)

// maxCustomOwners bounds the size of the record.
const maxCustomOwners = 16

// Quota is what Berth reads of the ResourceQuota berth-sleep.
type Quota struct {
	Namespace       string
	UID             types.UID
	ResourceVersion string
	// IsBerths says that it has Berth's label, and Installation which Berth's it is.
	IsBerths     bool
	Installation string
	// StopsJobs keeps CronJobs from piling up Jobs. It is set only where there are any, since it would also refuse a hook that comes before the wake.
	StopsJobs bool
	// AllowsPods says that someone has changed it, and Enforced that admission applies it.
	AllowsPods, Enforced bool
	// IsRequested says that the waker has had a request for the namespace.
	IsRequested bool
}

// ReadQuota keeps what decisions need of a ResourceQuota.
func ReadQuota(object *corev1.ResourceQuota) *Quota {
	forbidsPods := func(hard corev1.ResourceList) bool {
		limit, limited := hard[corev1.ResourcePods]
		return limited && limit.IsZero()
	}
	return &Quota{
		Namespace: object.Namespace, UID: object.UID, ResourceVersion: object.ResourceVersion,
		IsBerths: object.Labels[v1alpha1.LabelSleep] == "true", Installation: object.Annotations[v1alpha1.AnnotationInstallation],
		AllowsPods: !forbidsPods(object.Spec.Hard), Enforced: forbidsPods(object.Status.Hard),
		IsRequested: metav1.HasAnnotation(object.ObjectMeta, v1alpha1.AnnotationRequested),
	}
}

func (q *Quota) isBerths(installation string) bool {
	return q != nil && q.IsBerths && q.Installation == installation
}

// Running is what Berth reads of a namespace that is to fall asleep.
type Running struct {
	// Pods are those that sleep deletes, until they have gone. Spared counts those that are exempt.
	Pods        []*ServingPod
	Spared      int
	HasCronJobs bool
}

// ServingPod is a Pod that runs until it is deleted, and that a controller will make again.
type ServingPod struct {
	Name          string
	UID           types.UID
	Controller    record.Owner
	Requests      record.Requests
	IsTerminating bool
}

// ReadServingPod is nil for a Pod that sleep leaves alone: a bare or static one, and one that ends by itself, as a Job's does.
func ReadServingPod(object *corev1.Pod) *ServingPod {
	owner := metav1.GetControllerOf(object)
	hasEnded := object.Status.Phase == corev1.PodSucceeded || object.Status.Phase == corev1.PodFailed
	if owner == nil || owner.Kind == "Node" || owner.Kind == "Job" || hasEnded || object.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		return nil
	}
	requests := resourcehelper.PodRequests(object, resourcehelper.PodResourcesOptions{})
	return &ServingPod{
		Name: object.Name, UID: object.UID, Controller: record.Owner{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name},
		Requests:      record.Requests{Pods: 1, MilliCPU: requests.Cpu().MilliValue(), MemoryBytes: requests.Memory().Value()},
		IsTerminating: object.DeletionTimestamp != nil,
	}
}

// IsExempt reports whether a Pod, or a workload above it, asks to be left running. A key that nearly is
// berth.dev/sleep-after and a value that cannot be read ask for that too, since a Pod may hold data.
func IsExempt(object *metav1.ObjectMeta) bool {
	for _, entries := range []map[string]string{object.Labels, object.Annotations} {
		for key, value := range entries {
			if meant, _ := parse.MeantKey(key); meant != v1alpha1.AnnotationSleepAfter {
				continue
			}
			if after, err := parseSleepAfter(value); err != nil || after == 0 {
				return true
			}
		}
	}
	return false
}

// dueForDeletion leaves out the Pods of a StatefulSet but for the highest. A clustered database
// expects to be stopped as by a scale-down, and may not start again unless its first Pod was the last to go.
func (r *Running) dueForDeletion() (due []*ServingPod) {
	highest := map[record.Owner]*ServingPod{}
	for _, pod := range r.Pods {
		if other := highest[pod.Controller]; other == nil || other.ordinal() < pod.ordinal() {
			highest[pod.Controller] = pod
		}
	}
	for _, pod := range r.Pods {
		if !pod.IsTerminating && (pod.Controller.Kind != "StatefulSet" || highest[pod.Controller] == pod) {
			due = append(due, pod)
		}
	}
	return due
}

func (p *ServingPod) ordinal() int {
	ordinal, _ := strconv.Atoi(p.Name[strings.LastIndex(p.Name, "-")+1:]) // Only a StatefulSet's Pods have one.
	return ordinal
}

func (r *Running) requests() (sum record.Requests) {
	for _, pod := range r.Pods {
		// One that was already going has been replaced, or was not wanted.
		if !pod.IsTerminating {
			sum = sum.Add(pod.Requests)
		}
	}
	return sum
}

// customOwners are the controllers that a wake cannot find by their kind.
func (r *Running) customOwners() (owners []record.Owner) {
	// The API server does not limit the length of an owner's name or kind.
	const maxLength = 600
	for _, pod := range r.Pods {
		owner := pod.Controller
		fits := len(owners) < maxCustomOwners && len(owner.APIVersion+owner.Kind+owner.Name) <= maxLength
		if fits && !IsBuiltInWorkload(owner.APIVersion) && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	return owners
}

// IsBuiltInWorkload reports whether a Pod's controller is in one of Kubernetes' own API groups.
func IsBuiltInWorkload(apiVersion string) bool {
	return slices.Contains([]string{"", "apps", "batch"}, schema.FromAPIVersionAndKind(apiVersion, "").Group)
}

// BackedOffWorkloads is what Berth reads of a namespace that wakes.
type BackedOffWorkloads struct {
	// Workloads are those of Kubernetes' own kinds that may be waiting to make a Pod or a Job.
	Workloads []record.Owner
}

// DescribeRequests is such as "3 Pods, 750m CPU and 1536Mi of memory". It leaves out what the Pods do not request.
func DescribeRequests(r record.Requests) string {
	pods := fmt.Sprintf("%d Pods", r.Pods)
	if r.Pods == 1 {
		pods = "1 Pod"
	}
	const mebibyte = 1 << 20
	memory := (r.MemoryBytes + mebibyte/2) / mebibyte * mebibyte
	cpuText := resource.NewMilliQuantity(r.MilliCPU, resource.DecimalSI).String() + " CPU"
	memoryText := resource.NewQuantity(memory, resource.BinarySI).String() + " of memory"
	switch {
	case r.MilliCPU == 0 && memory == 0:
		return pods
	case memory == 0:
		return pods + " and " + cpuText
	case r.MilliCPU == 0:
		return pods + " and " + memoryText
	}
	return pods + ", " + cpuText + " and " + memoryText
}
