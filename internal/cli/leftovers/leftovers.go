// Package leftovers is berth leftovers: the namespaces that no Application uses any more.
package leftovers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// Leftovers are the namespaces that no Application uses.
type Leftovers struct {
	Settings installed.Source `json:"settings"`
	// Cluster is absent for the hub.
	Cluster    string     `json:"cluster,omitempty"`
	Namespaces []Leftover `json:"namespaces"`
	// LeftOut are the other namespaces that no Application uses, those of the system aside.
	LeftOut []LeftOut `json:"leftOut"`
	// Unseen says what the command could not read.
	Unseen []string `json:"unseen"`
	// Expiring is set with --expire-in.
	Expiring *Expiring `json:"expiring,omitempty"`
}

// Leftover is a namespace that may well be unwanted.
type Leftover struct {
	Name string `json:"name"`
	// MadeBy is Berth, Argo CD or, only with --match, Other.
	MadeBy  string    `json:"madeBy"`
	Created time.Time `json:"created"`
	// Scheduled says that it has a teardown or an expiry ahead, and Deadline when that is due.
	Scheduled bool      `json:"scheduled"`
	Deadline  time.Time `json:"deadline,omitzero"`
	// Reason is why it is still there.
	Reason string `json:"reason"`
	// Guard is what would keep it if it expired, or empty.
	Guard string `json:"guard"`
	// Workloads are its Deployments, StatefulSets, DaemonSets and CronJobs, and the Pods that nothing owns, each as KIND/NAME.
	Workloads []string         `json:"workloads"`
	Volumes   []inspect.Volume `json:"volumes"`

	uid types.UID
}

// LeftOut is a namespace that is no Leftover, and why.
type LeftOut struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// The values of Leftover.MadeBy.
const (
	madeByBerth  = "Berth"
	madeByArgoCD = "Argo CD"
	MadeByOther  = "Other"
)

// LeftoverFilter narrows the namespaces. The zero value has those that Argo CD or Berth made.
type LeftoverFilter struct {
	// Match, unless it is nil, selects by name, whoever made the namespace.
	Match     parse.Patterns
	OlderThan time.Duration
}

// reporter builds the report from a Snapshot.
type reporter struct {
	*inspect.Snapshot
}

// report needs a Snapshot that was opened with Settings.ArgoCD set, or no Application would count.
// It fails if no Application on the hub deploys to the cluster.
func (s reporter) report(ctx context.Context, cluster string, filter LeftoverFilter) (*Leftovers, error) {
	usage, err := s.namespaceUsage(ctx, cluster)
	if err != nil {
		return nil, err
	}
	report := &Leftovers{
		Settings: s.Controller.Source, Cluster: plan.Key{Cluster: cluster}.OtherCluster(), Namespaces: []Leftover{}, LeftOut: []LeftOut{}, Unseen: []string{},
	}
	protected := s.Controller.Settings.Policy().Protected
	for key, ns := range s.View.Namespaces() {
		isSystem := protected.Match(ns.Name) && makerOf(ns) == MadeByOther
		if key.Cluster != cluster || usage.namespaces[ns.Name] || isSystem || filter.Match != nil && !filter.Match.Match(ns.Name) {
			continue
		}
		if reason := s.whyLeftOut(key, ns, protected, filter); reason != "" {
			report.LeftOut = append(report.LeftOut, LeftOut{Name: ns.Name, Reason: reason})
		} else {
			report.Namespaces = append(report.Namespaces, leftoverOf(ns))
		}
	}
	slices.SortFunc(report.Namespaces, func(a, b Leftover) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(report.LeftOut, func(a, b LeftOut) int { return cmp.Compare(a.Name, b.Name) })
	if usage.localApplications == 0 {
		return nil, fmt.Errorf("cannot tell which namespaces are left over: %s, so another cluster's Argo CD may be deploying to them; "+
			"check the Applications of that Argo CD%s", s.whyNoLocalApplication(usage, cluster), createdByBerthHint(report.Namespaces))
	}
	return report, s.addContents(ctx, cluster, report)
}

func (s reporter) whyLeftOut(key plan.Key, ns *plan.Namespace, protected parse.Patterns, filter LeftoverFilter) string {
	switch {
	case ns.Terminating():
		return "it is Terminating already"
	case ns.RecordIsForeign:
		return "another Berth serves it"
	case key.Cluster == view.InCluster && s.View.Rules().SourceIn(ns.Name) != "":
		return "it holds the source of a rule"
	case ns.Protected || protected.Match(ns.Name):
		return "it is protected"
	case ns.ForbidsDeletion(time.Now()):
		return "it asks to be kept, with " + cmp.Or(ns.KeptBy, ns.KeepMark, v1alpha1.AnnotationKeepUntil)
	case time.Since(ns.Created) < filter.OlderThan:
		return "it is younger than --older-than"
	case makerOf(ns) == MadeByOther && filter.Match == nil:
		return "neither Argo CD nor Berth made it; --match lists it"
	}
	return ""
}

func leftoverOf(ns *plan.Namespace) Leftover {
	leftover := Leftover{
		Name: ns.Name, MadeBy: makerOf(ns), Created: ns.Created.UTC(), Workloads: []string{}, Volumes: []inspect.Volume{}, uid: ns.UID,
		Scheduled: ns.Record.Active(),
	}
	if ns.HasExpiry() {
		leftover.Scheduled, leftover.Deadline = true, ns.Expires
	}
	switch r := ns.Record; {
	case r.Active():
		leftover.Reason, leftover.Deadline = "its teardown is under way", r.DeleteAt()
	case ns.RecordError != "":
		leftover.Reason = "its record does not count"
	case r == nil:
		leftover.Reason = "no Application ever claimed it for Berth"
	default:
		leftover.Reason = cmp.Or(r.KeptBecause, "its last claim ended without a deletion")
	}
	return leftover
}

// addContents reads each kind once for the whole cluster, since a backlog has more namespaces than a cluster has kinds.
func (s reporter) addContents(ctx context.Context, cluster string, report *Leftovers) error {
	reader, lister, err := s.ReadersOf(cluster)
	if err != nil || len(report.Namespaces) == 0 {
		return err
	}
	contents := map[string]lifecycle.Contents{}
	for _, leftover := range report.Namespaces {
		contents[leftover.Name] = nil
	}
	err = lister.ListAsManyKindsAsAnswer(ctx, metav1.NamespaceAll, func(kind schema.GroupKind, object *metav1.ObjectMeta) {
		if objects, isLeftover := contents[object.Namespace]; isLeftover && object.DeletionTimestamp == nil {
			contents[object.Namespace] = append(objects, lifecycle.ReadObject(kind, object))
		}
	})
	if err != nil {
		report.Unseen = append(report.Unseen, "some kinds, so workloads and guards may be missing: "+err.Error())
	}
	volumes, err := inspect.ReadVolumes(ctx, reader, metav1.NamespaceAll)
	if err != nil {
		report.Unseen = append(report.Unseen, "the volumes: "+err.Error())
	}
	for i := range report.Namespaces {
		leftover := &report.Namespaces[i]
		leftover.Volumes = append(leftover.Volumes, volumes[leftover.Name]...)
		leftover.Workloads = append(leftover.Workloads, contents[leftover.Name].Workloads()...)
		if err := s.addExpiry(ctx, leftover, plan.Key{Cluster: cluster, Namespace: leftover.Name}, contents[leftover.Name]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// addExpiry says what would keep a leftover if it expired. If it has a time already, that may get a notice or be outranked.
func (s reporter) addExpiry(ctx context.Context, leftover *Leftover, key plan.Key, contents lifecycle.Contents) error {
	in := s.View.ObserveExpired(key)
	if _, err := s.View.ReviewForReport(ctx, &in.Input); err != nil || !in.Namespace.Live() || in.Namespace.Record.Active() {
		return err
	}
	leftover.Guard = lifecycle.WhyNotExpire(in, contents)
	if !leftover.Scheduled {
		return nil
	}
	current := s.View.ObserveLifecycle(key)
	current.SetReviews(in.Reviews)
	if expiry := lifecycle.Decide(current).Expiry; expiry != nil {
		leftover.Deadline, leftover.Guard = expiry.At, cmp.Or(leftover.Guard, expiry.KeptBecause)
	}
	return nil
}

func (s reporter) whyNoLocalApplication(usage namespaceUsage, cluster string) string {
	switch {
	case cluster != view.InCluster:
		return "no Application on the hub deploys to cluster " + cluster
	case !s.View.Hub.ArgoCD.Installed():
		return "this cluster has no Application CRD"
	case usage.applications == 0:
		return "this cluster has no Application"
	}
	return "no Application in this cluster deploys to it (if one does under another server, pass --local-servers)"
}

// createdByBerthHint names the namespaces that Berth created. They are not listed as
// leftovers, since a record shows who created a namespace and not who deploys to it now.
func createdByBerthHint(candidates []Leftover) string {
	const maxNamed = 5
	var names []string
	for _, ns := range candidates {
		if ns.MadeBy == madeByBerth {
			names = append(names, ns.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	text := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if len(names) > maxNamed {
		text += fmt.Sprintf(" and %d more", len(names)-maxNamed)
	}
	return ". Berth itself created " + text + "; see 'berth explain NAMESPACE'"
}

func makerOf(ns *plan.Namespace) string {
	switch {
	case ns.Record != nil && !ns.Record.CreatedAt.IsZero():
		return madeByBerth
	case ns.ByArgoCD:
		return madeByArgoCD
	}
	return MadeByOther
}
