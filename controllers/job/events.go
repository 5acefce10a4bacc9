package job

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

func (r *Runner) emit(in *plan.Input, events []plan.Event) {
	onHub, onCluster := splitByCluster(in, withCopiesInside(in, events))
	r.Events.Emit(onHub...)
	r.cluster.events.Emit(onCluster...)
}

// setWarnings is events.Recorder.SetWarnings for the Warnings of one job in one namespace.
func (r *Runner) setWarnings(in *plan.Input, warnings []plan.Event, replace bool) {
	key := r.job.Name + "/" + in.Cluster.Name + "/" + in.Name
	onHub, onCluster := splitByCluster(in, withCopiesInside(in, warnings))
	for i := range onHub {
		onHub[i].IsNoCondition = r.job.WritesConditions
	}
	for _, object := range r.Events.SetWarnings("applications/"+key, onHub, replace) {
		r.View.EnqueueConditions(object)
	}
	r.cluster.events.SetWarnings(key, onCluster, replace)
}

// forDevelopers are the reasons of the Warnings that tell an Application how its namespace is served.
var forDevelopers = []string{v1alpha1.ReasonNotSeeded, v1alpha1.ReasonCannotSleep, v1alpha1.ReasonTeardownWaiting, v1alpha1.ReasonNamespaceWillBeKept}

// withCopiesInside repeats some Events inside the namespace, for those who have rights only there. One about the Namespace
// is stored in default, where it outlives the namespace, and one about an Application is stored beside that.
func withCopiesInside(in *plan.Input, events []plan.Event) []plan.Event {
	if !in.Namespace.Live() {
		return events
	}
	all := slices.Clip(events)
	for _, event := range events {
		isAboutNamespace := event.Regarding == in.NamespaceReference() && event.Reason != v1alpha1.ReasonDeletingNamespace
		isForDevelopers := isOnHub(event) && len(in.Namespace.Claims()) > 0 && slices.Contains(forDevelopers, event.Reason) && !event.IsAlsoInside
		if isAboutNamespace || isForDevelopers {
			event.Regarding = InsideReference(in)
			all = append(all, event)
		}
	}
	return all
}

// InsideReference points an Event at the Namespace, and has it stored in there.
func InsideReference(in *plan.Input) corev1.ObjectReference {
	ref := in.NamespaceReference()
	ref.Namespace = in.Name
	return ref
}

func isOnHub(event plan.Event) bool {
	return event.Regarding.APIVersion == argocd.GroupVersion.String()
}

// splitByCluster sends each Event to the cluster of the object that it is about.
func splitByCluster(in *plan.Input, events []plan.Event) (onHub, onCluster []plan.Event) {
	for _, event := range events {
		if isOnHub(event) {
			onHub = append(onHub, in.Cluster.NameIn(event))
		} else {
			onCluster = append(onCluster, event)
		}
	}
	return onHub, onCluster
}
