package namespace

import (
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

func (r *Reconciler) emit(in *plan.Input, events []plan.Event) {
	onHub, onCluster := splitByCluster(in, events)
	r.Events.Emit(onHub...)
	if r.clusterEvents != nil {
		r.clusterEvents.Emit(onCluster...)
	}
}

// setWarnings is events.Recorder.SetWarnings for the Warnings of one namespace's plan.
func (r *Reconciler) setWarnings(in *plan.Input, warnings []plan.Event, replace bool) {
	key := "namespace/" + in.Cluster + "/" + in.Name
	onHub, onCluster := splitByCluster(in, warnings)
	r.Events.SetWarnings(key, onHub, replace)
	if r.clusterEvents != nil {
		r.clusterEvents.SetWarnings(key, onCluster, replace)
	}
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
