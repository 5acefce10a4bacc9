// Package rule turns SecretSyncs, NamespaceTemplates and labelled Secrets and ConfigMaps
// into one kind of value: what to write, and where.
package rule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

// Rule says what to copy and where. It is not changed once it is in a Snapshot.
type Rule struct {
	// ID is Object's kind in lower case, any namespace, and its name, with slashes between them.
	ID string
	// Object is what the rule was read from, and what its Events are about.
	Object  corev1.ObjectReference
	Created time.Time
	// FirstVersion is the resource version at which Object was first seen. It orders
	// the rules that were created in one second.
	FirstVersion string
	Generation   int64
	// Origin is the UID of the CRD or the namespace that holds Object.
	Origin types.UID
	// Revision is that of the first Snapshot which held the rule in this form.
	Revision uint64

	Sources []Source
	// LastWins is onKeyConflict: LastWins.
	LastWins bool
	// DeleteWhenMissing is onSourceMissing: Delete.
	DeleteWhenMissing bool

	// Targets is nil when they cannot be read.
	Targets *Targets
	// NamedTargets says that a labelled Secret names its targets, or once did.
	NamedTargets bool
	// Annotated says that it has any of a source's annotations, or once did.
	Annotated bool
	// Deleted says that a labelled Secret is gone, and may yet be created again.
	Deleted bool

	// Template is set for a NamespaceTemplate, which has no Sources, Name or Content.
	Template *Template

	// ToConfigMap says that the copies are ConfigMaps, and not Secrets.
	ToConfigMap bool
	// Name is the name of the copies.
	Name        string
	Type        corev1.SecretType
	Labels      map[string]string
	Annotations map[string]string
	Adopt       Adoption
	Retain      bool

	// ServiceAccounts get the copy as a pull secret. It is nil if the rule names none.
	ServiceAccounts parse.Patterns
	// NoServiceAccounts turns off the default for a rule that names none.
	NoServiceAccounts bool

	// Content is nil while the rule has a Problem or is still being read.
	Content *Content
	Problem *Problem
	// ArgoProblem is set while the rule targets Applications and Berth cannot read those.
	// Its Message is empty if the first list is still in progress.
	ArgoProblem *Problem
	// ReadProblem is set while something else that the rule depends on cannot be read. Berth works from what it last saw.
	ReadProblem *Problem
	// PullSecretProblem is set if the kubelet would ignore a copy that the rule adds to
	// ServiceAccounts. The copies and the entries are written all the same.
	PullSecretProblem *Problem
	// Warning is about a spec that is likely to be a slip. The rule works all the same.
	Warning *Problem
}

// Adoption says which Secrets that Berth did not create a rule takes over.
type Adoption int

// The kinds of adoption.
const (
	AdoptNone Adoption = iota
	AdoptDeckhouse
	AdoptAny
)

// Problem is why a rule is broken. It never holds a Secret's value.
type Problem struct {
	Reason, Message string
}

func problemf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Targets select namespaces. The three ways add up, and Exclude overrides them.
type Targets struct {
	Applications *Applications
	Selector     labels.Selector
	Names        parse.Patterns
	Exclude      parse.Patterns
	// Clusters is nil for a rule that names none, and so stays on the hub.
	Clusters parse.ClusterPatterns
}

// Applications narrows the managed Applications. A nil field matches all.
type Applications struct {
	Selector labels.Selector
	Projects parse.Patterns
	// OpenedOnly is set for a source that names no target. It serves only the projects that an administrator has opened.
	OpenedOnly bool
}

// Hub is the cluster that Berth runs in, which holds every rule and every source.
var Hub = parse.Cluster{Name: v1alpha1.InCluster}

// SelectsCluster reports whether the rule may write on a cluster that Berth serves.
func (t *Targets) SelectsCluster(cluster parse.Cluster) bool {
	if t.Clusters == nil {
		return cluster == Hub
	}
	return t.Clusters.Match(cluster)
}

// SelectsNamespace reports whether the selector or the names pick a namespace.
func (t *Targets) SelectsNamespace(name string, namespaceLabels labels.Set) bool {
	bySelector := t.Selector != nil && t.Selector.Matches(namespaceLabels)
	return bySelector || t.Names.Match(name)
}

// SelectsApplication reports whether an Application's namespace is a target.
func (t *Targets) SelectsApplication(project string, applicationLabels labels.Set) bool {
	apps := t.Applications
	if apps == nil {
		return false
	}
	labelsMatch := apps.Selector == nil || apps.Selector.Matches(applicationLabels)
	projectMatches := apps.Projects == nil || apps.Projects.Match(project)
	return labelsMatch && projectMatches
}

// ServesApplications reports whether the rule may have copies on an Application's behalf.
func (r *Rule) ServesApplications() bool {
	return r.Targets != nil && r.Targets.Applications != nil
}

// Loading reports whether the rule still waits for the first read of its sources.
func (r *Rule) Loading() bool {
	if r.Template != nil {
		return r.Template.Loading && r.Problem == nil
	}
	return r.Content == nil && r.Problem == nil
}

// AwaitsArgoCD reports whether the rule is for Applications, and those are still being read.
func (r *Rule) AwaitsArgoCD() bool { return r.ArgoProblem != nil && r.ArgoProblem.Message == "" }

// Reads reports whether an object is one of the rule's sources.
func (r *Rule) Reads(object Ref) bool {
	return slices.ContainsFunc(r.Sources, func(s Source) bool { return s.Ref == object })
}

// IsLabelled reports whether the rule is a Secret or a ConfigMap with a label, and so has no status.
func (r *Rule) IsLabelled() bool {
	return r.Object.Kind == KindSecret || r.Object.Kind == KindConfigMap
}

// OwnProblem is why the rule cannot do all that it says, whatever its namespaces are like, or nil.
func (r *Rule) OwnProblem() *Problem {
	var onHub *Problem
	if r.Template != nil {
		onHub = r.Template.HubProblem
	}
	return cmp.Or(r.Problem, onHub, r.ArgoProblem, r.ReadProblem)
}

// Snapshot is every rule at one moment.
type Snapshot struct {
	Revision uint64
	// Rules are in order of precedence, the oldest first.
	Rules []*Rule
	// Ignored are the Secrets and ConfigMaps whose share label Berth ignores.
	Ignored []*Rule
	// Origins are the UIDs of Berth's CRDs and the source namespaces that still exist.
	// A missing rule from one of these was deleted by a user, and not by an uninstall.
	Origins []types.UID
	// Retained lists deleted SecretSyncs and NamespaceTemplates that had deletionPolicy: Retain.
	// Their copies may not be annotated with it yet.
	Retained []string
}

// Sort puts rules in order of precedence.
func Sort(rules []*Rule) {
	slices.SortFunc(rules, func(a, b *Rule) int {
		return cmp.Or(a.Created.Compare(b.Created), compareFirstVersions(a, b), cmp.Compare(a.ID, b.ID))
	})
}

// compareFirstVersions may compare a Secret's resource version with a SecretSync's.
// Kubernetes gives that no meaning, but it follows time where one etcd stores both, and
// it only breaks a tie. A rule that is known from the stored history alone comes first.
func compareFirstVersions(a, b *Rule) int {
	order, err := resourceversion.CompareResourceVersion(a.FirstVersion, b.FirstVersion)
	if err != nil {
		return cmp.Compare(a.FirstVersion, b.FirstVersion)
	}
	return order
}

// Get returns the rule with an ID, or nil.
func (s *Snapshot) Get(id string) *Rule {
	for _, r := range s.Rules {
		if r.ID == id {
			return r
		}
	}
	return nil
}

// Loading reports whether any rule still waits for the first read of its sources.
func (s *Snapshot) Loading() bool { return slices.ContainsFunc(s.Rules, (*Rule).Loading) }

// All is the rules and the ignored Secrets: everything that gets a report.
func (s *Snapshot) All() []*Rule { return slices.Concat(s.Rules, s.Ignored) }

// ChangedSince has the IDs of the rules that are new, changed or gone since an earlier Snapshot.
func (s *Snapshot) ChangedSince(earlier *Snapshot) sets.Set[string] {
	changed := sets.New[string]()
	for _, r := range earlier.Rules {
		changed.Insert(r.ID)
	}
	for _, r := range s.Rules {
		if r.Revision > earlier.Revision {
			changed.Insert(r.ID)
		} else {
			changed.Delete(r.ID)
		}
	}
	return changed
}

// SourceIn describes a source that a namespace of the hub holds, or is empty.
func (s *Snapshot) SourceIn(namespace string) string {
	for _, r := range s.Rules {
		for _, source := range r.Sources {
			if source.Namespace == namespace && !source.Missing {
				return fmt.Sprintf("%s, a source of %s", source.Ref, r.ID)
			}
		}
	}
	return ""
}
