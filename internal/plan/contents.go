package plan

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan/seed"
)

var (
	volumeClaimKind = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	// workloadKinds are those that the record stores in Retention.Survivors.
	workloadKinds = []schema.GroupKind{
		{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"},
		{Group: "apps", Kind: "DaemonSet"}, {Group: "batch", Kind: "CronJob"},
	}
)

// ContentsQuery says which kinds to list in a namespace before a claim ends.
type ContentsQuery struct {
	// EveryKind is set where no Application is left to name the kinds.
	EveryKind bool
	// Kinds are sorted.
	Kinds []schema.GroupKind
}

// Contents are the objects that answer a ContentsQuery, except those that are being deleted.
type Contents []Object

// ObjectID names an object inside the namespace.
type ObjectID struct {
	Group, Kind, Name string
}

// Object is what a teardown needs to know of something in the namespace.
type Object struct {
	ObjectID
	Created time.Time
	// KeepMark is the annotation that asks to keep it, or empty.
	KeepMark string
	IsHook   bool
	// IsCopy says that Berth wrote it.
	IsCopy   bool
	HasOwner bool
	// AppliedByArgoCD and TrackedBy tell what a vanished Application deployed.
	AppliedByArgoCD bool
	TrackedBy       string
}

// ReadObject keeps what decisions need of an object's metadata.
func ReadObject(kind schema.GroupKind, object *metav1.ObjectMeta) Object {
	applied := argocd.HasApplied(object)
	return Object{
		ObjectID:        ObjectID{Group: kind.Group, Kind: kind.Kind, Name: object.Name},
		Created:         object.CreationTimestamp.Time,
		KeepMark:        argocd.KeepMark(object),
		IsHook:          argocd.IsHook(object),
		IsCopy:          seed.IsCopy(object) && !applied,
		HasOwner:        len(object.OwnerReferences) > 0,
		AppliedByArgoCD: applied,
		TrackedBy:       argocd.TrackedBy(object),
	}
}

// String is KIND/NAME.
func (id ObjectID) String() string { return id.Kind + "/" + id.Name }

func (id ObjectID) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: id.Group, Kind: id.Kind}
}

func (id ObjectID) isWorkload() bool { return slices.Contains(workloadKinds, id.groupKind()) }

// mayRunPods is true of all but the core kinds that only hold data. An operator's
// custom resource, for one, needs the pull secret as much as a Deployment does.
func (id ObjectID) mayRunPods() bool {
	return id.Group != "" || id.Kind == "Pod" || id.Kind == "ReplicationController"
}

// isInEveryNamespace reports whether Kubernetes makes the object, and makes it again at once if it is deleted.
func (id ObjectID) isInEveryNamespace() bool {
	return id == ObjectID{Kind: "ServiceAccount", Name: "default"} || id == ObjectID{Kind: "ConfigMap", Name: "kube-root-ca.crt"}
}

func (o Object) isMarked() bool { return o.KeepMark != "" && !o.IsCopy }

// Workloads are those objects that run Pods and that nothing else has made, each as KIND/NAME.
func (c Contents) Workloads() (names []string) {
	for _, object := range c.sorted() {
		if object.isWorkload() || object.groupKind() == (schema.GroupKind{Kind: "Pod"}) && !object.HasOwner {
			names = append(names, object.String())
		}
	}
	return names
}

func (c Contents) sorted() Contents {
	return slices.SortedFunc(slices.Values(c), func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
	})
}

// deployedHere has the entries of an Application's status.resources that may lie in the namespace.
func (p *planner) deployedHere(app *appState) map[ObjectID]argocd.Resource {
	deployed := map[ObjectID]argocd.Resource{}
	if app == nil {
		return deployed
	}
	for _, resource := range app.Status.Resources {
		if resource.Namespace != p.Name && resource.Namespace != "" {
			continue
		}
		id := ObjectID{Group: resource.Group, Kind: resource.Kind, Name: resource.Name}
		for _, workload := range workloadKinds {
			// Old manifests have these kinds in groups that Kubernetes has since moved them from.
			if id.Kind == workload.Kind && (id.Group == "" || id.Group == "extensions") {
				id.Group = workload.Group
			}
		}
		deployed[id] = resource
	}
	return deployed
}
