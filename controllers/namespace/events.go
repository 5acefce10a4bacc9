package namespace

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

func (r *Reconciler) emit(in *plan.Input, events []plan.Event) {
	onHub, onCluster := splitByCluster(in, withCopiesInside(in, events))
	r.Events.Emit(onHub...)
	if r.clusterEvents != nil {
		r.clusterEvents.Emit(onCluster...)
	}
}

// setWarnings is events.Recorder.SetWarnings for the Warnings of one namespace's plan.
func (r *Reconciler) setWarnings(in *plan.Input, warnings []plan.Event, replace bool) {
	key := "namespace/" + in.Cluster + "/" + in.Name
	onHub, onCluster := splitByCluster(in, withCopiesInside(in, warnings))
	r.Events.SetWarnings(key, onHub, replace)
	if r.clusterEvents != nil {
		r.clusterEvents.SetWarnings(key, onCluster, replace)
	}
}

// withCopiesInside repeats each Event about the Namespace inside it. The first is stored in default,
// where it outlives the namespace, but where someone with rights in this namespace alone cannot read it.
func withCopiesInside(in *plan.Input, events []plan.Event) []plan.Event {
	all := slices.Clip(events)
	for _, event := range events {
		staysLive := in.Namespace.Live() && event.Reason != v1alpha1.ReasonDeletingNamespace
		if staysLive && event.Regarding == in.NamespaceReference() {
			event.Regarding = insideReference(in)
			all = append(all, event)
		}
	}
	return all
}

// insideReference points an Event at the Namespace, and has it stored in there.
func insideReference(in *plan.Input) corev1.ObjectReference {
	ref := in.NamespaceReference()
	ref.Namespace = in.Name
	return ref
}

// splitByCluster sends each Event to the cluster of the object that it is about.
func splitByCluster(in *plan.Input, events []plan.Event) (onHub, onCluster []plan.Event) {
	if in.Remote == nil {
		return events, nil
	}
	for _, event := range events {
		if event.Regarding.APIVersion == argocd.GroupVersion.String() {
			onHub = append(onHub, in.NameCluster(event))
		} else {
			onCluster = append(onCluster, event)
		}
	}
	return onHub, onCluster
}
