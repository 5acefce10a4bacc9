package lifecycle

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

var (
	volumeClaimKind = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	workloadKinds   = []schema.GroupKind{
		{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"},
		{Group: "apps", Kind: "DaemonSet"}, {Group: "batch", Kind: "CronJob"},
	}
	podAndVolumeKinds = slices.Concat(workloadKinds, []schema.GroupKind{podKind, volumeClaimKind})
)

// ContentsQuery says which kinds to list in a namespace.
type ContentsQuery struct {
	Kinds []schema.GroupKind
	// EveryKind asks for all other kinds too.
	EveryKind bool
	// These leave out some of those others: the kinds of an API group that is down, or any that cannot be read.
	SkipDownGroups, SkipUnreadable bool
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
	UID     types.UID
	Owners  []types.UID
	Created time.Time
	// KeepMark is the annotation that asks to keep it, or empty.
	KeepMark string
	IsHook   bool
	// ByBerth says that Berth wrote it, and IsCopy that it did so as a copy of a source.
	ByBerth, IsCopy bool
	// AppliedByArgoCD and TrackedBy tell what a vanished Application deployed.
	AppliedByArgoCD bool
	TrackedBy       string
}

// ReadObject keeps what decisions need of an object's metadata.
func ReadObject(kind schema.GroupKind, object *metav1.ObjectMeta) Object {
	read := Object{
		ObjectID:        ObjectID{Group: kind.Group, Kind: kind.Kind, Name: object.Name},
		UID:             object.UID,
		Created:         object.CreationTimestamp.Time,
		KeepMark:        argocd.KeepMark(object),
		IsHook:          argocd.IsHook(object),
		AppliedByArgoCD: argocd.HasApplied(object),
		TrackedBy:       argocd.TrackedBy(object),
	}
	read.ByBerth = seed.IsCopy(object) && !read.AppliedByArgoCD
	read.IsCopy = read.ByBerth && !rule.IsTemplateID(object.Annotations[v1alpha1.AnnotationRule])
	for _, owner := range object.OwnerReferences {
		read.Owners = append(read.Owners, owner.UID)
	}
	return read
}

// String is KIND/NAME.
func (id ObjectID) String() string { return id.Kind + "/" + id.Name }

func (id ObjectID) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: id.Group, Kind: id.Kind}
}

func (id ObjectID) isWorkload() bool { return slices.Contains(workloadKinds, id.groupKind()) }

func (id ObjectID) isVolume() bool { return id.groupKind() == volumeClaimKind }

// mayRunPods is true of all but the core kinds that only hold data. An operator's
// custom resource, for one, needs the pull secret as much as a Deployment does.
func (id ObjectID) mayRunPods() bool {
	return id.Group != "" || id.Kind == "Pod" || id.Kind == "ReplicationController"
}

// isInEveryNamespace reports whether Kubernetes makes the object, and makes it again at once if it is deleted.
func (id ObjectID) isInEveryNamespace() bool {
	return id == ObjectID{Kind: "ServiceAccount", Name: "default"} || id == ObjectID{Kind: "ConfigMap", Name: "kube-root-ca.crt"}
}

// isMarked reports whether the object asks to be kept. A copy of a source cannot: it holds nothing of its own.
func (o Object) isMarked() bool { return o.KeepMark != "" && !o.IsCopy }

func (o Object) isMarkedAndMayRunPods() bool { return o.isMarked() && o.mayRunPods() }

func (o Object) hasNoOwner() bool { return len(o.Owners) == 0 }

// runsPods counts a Pod as well, since it may be all that shows of an operator's workload.
func (o Object) runsPods() bool { return !o.IsHook && (o.isWorkload() || o.groupKind() == podKind) }

func (o Object) isTrackedBy(namespace, application string) bool {
	return o.TrackedBy == application || o.TrackedBy == namespace+"_"+application
}

func (c Contents) hasVolume() bool { return slices.ContainsFunc(c, Object.isVolume) }

// first returns the first object that fits and is preferred, or else the first that fits, or nil.
func (c Contents) first(fits, isPreferred func(Object) bool) *Object {
	fitting := slices.DeleteFunc(slices.Clone(c), func(object Object) bool { return !fits(object) })
	if len(fitting) == 0 {
		return nil
	}
	return &fitting[max(0, slices.IndexFunc(fitting, isPreferred))]
}

// Workloads are those objects that run Pods and that nothing else has made, each as KIND/NAME.
func (c Contents) Workloads() (names []string) {
	for _, object := range c.sorted() {
		if object.isWorkload() || object.groupKind() == podKind && object.hasNoOwner() {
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

// inspect returns the answer to a query, or asks for it. Unlike a Confirmation, it allows no step that cannot be undone.
func (p *planner) inspect(query ContentsQuery) (contents Contents, isRead bool) {
	if p.in.Inspected == nil {
		p.plan.Inspect = &query
		return nil, false
	}
	return *p.in.Inspected, true
}
