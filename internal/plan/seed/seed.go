// Package seed decides which copies a namespace should hold, and which entries its
// ServiceAccounts should have. It knows nothing of claims or teardowns: package plan
// tells it which Applications the namespace is seeded for. Like plan, it is pure.
package seed

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
)

// Input is everything that decides the copies in one live namespace. This package never modifies it.
type Input struct {
	Namespace Namespace
	Rules     *rule.Snapshot
	// Objects are the copies, and any other object under a rule's target key.
	Objects  []*Object
	Accounts []*Account

	// Applications are those on whose behalf the namespace gets copies.
	Applications []Application
	// ClaimsInDoubt says that some claim is starting, ending or cannot be evaluated. Copies that it
	// may need are not removed. They are not updated either, since a tenant can forge a copy's marks.
	ClaimsInDoubt bool
	// ClaimSuspended says that this may last a while, because an AppProject, a cluster Secret or Argo CD's namespace is missing.
	ClaimSuspended bool
	// HasLeft reports whether an Application surely has no claim on the namespace any more.
	HasLeft func(types.UID) bool
	// DeletionLikely says that the namespace is about to be deleted, so a missing copy must not come back.
	DeletionLikely bool
	// BackupWait is set while a backup may yet bring a missing generated Secret. It says until when, and why.
	BackupWait string
	// Frozen copies stay as they are, for workloads that outlived their Application.
	Frozen []Key
	// Deployed has the objects that an Application deploys itself, each with that Application.
	Deployed map[Key]string
	// Unwritable says, by rule ID, why a template cannot be written on this cluster. On the hub, the rule itself says so.
	Unwritable map[string]*rule.Problem
}

// Namespace is what rules select a namespace by.
type Namespace struct {
	Name      string
	UID       types.UID
	Labels    map[string]string
	Isolated  bool
	Protected bool
	// WhyNoTemplates says what keeps every template out, or is empty.
	WhyNoTemplates string
	// KeysOfApplications are the labels that its Applications have written. They take it out of no template.
	KeysOfApplications []string
	// Owned says that Berth owns the namespace.
	Owned   bool
	Cluster parse.Cluster
	// Installation names this Berth in its marks. It is empty on the hub.
	Installation string
}

// Application is what rules select an Application by.
type Application struct {
	UID     types.UID
	Project string
	Labels  map[string]string
	// These say that its project permits the Secret, ConfigMap and ServiceAccount kinds.
	MaySecrets, MayConfigMaps, MayAttach bool
	// OnlyTemplates says that the namespace takes no copy of a source for it.
	OnlyTemplates bool
	// WhyWithheld says why it does not get what a rule that selects it writes, or is empty if it does.
	WhyWithheld func(*rule.Rule) string
}

// Plan is the writes that bring a namespace in line with the rules.
type Plan struct {
	// Writes are to be made in order.
	Writes []Write
	// Copies has an entry for each rule that targets the namespace, as it will stand if the Writes succeed.
	Copies []CopyStatus
	// MetadataOnly are the objects that the Plan leaves out because it knows too little of them. Read them, and decide again.
	MetadataOnly []Key
	// Kept describes each object that its template no longer wants, and that stays since it may hold data.
	Kept []string
	// AwaitsBackup says that a generated Secret is left out for the Input's BackupWait.
	AwaitsBackup bool
	// PassedOver are the ServiceAccounts whose imagePullSecrets are left to their manifests.
	PassedOver []PassedOver
}

// Verb is a kind of write.
type Verb string

// The writes of copies and ServiceAccounts.
const (
	CreateCopy     Verb = "create copy"
	UpdateCopy     Verb = "update copy"
	ReplaceCopy    Verb = "replace copy"
	RetainCopy     Verb = "retain copy"
	DisownCopy     Verb = "disown copy"
	DeleteCopy     Verb = "delete copy"
	SetPullSecrets Verb = "set pull secrets"
)

// Write is one write and its reason.
type Write struct {
	Verb   Verb
	Object corev1.ObjectReference
	Reason string
	// Rules are those whose copies the write serves.
	Rules []string
	// Copy is the copy to write, with Content, or the one to change or delete.
	Copy    *Object
	Content *rule.Content
	// Before is the object that a write with Content changes, or nil.
	Before *Object
	// Account is the ServiceAccount as it should be.
	Account *Account
}

// CopyStatus is the state of one rule's copy in one namespace that it targets.
type CopyStatus struct {
	Rule  string
	State CopyState
	// Reason and Message say why it Failed.
	Reason, Message string
}

// CopyState says whether a namespace has a rule's content.
type CopyState int

// The states of a copy.
const (
	Synced CopyState = iota
	Failed
	// Stalled means that the rule is broken, and has no content to give.
	Stalled
)

// planner is the state of one call of Decide.
type planner struct {
	*Input
	plan Plan
	// yielded has the keys that are left to an Application, each with who deploys it.
	yielded map[Key]string
	// winners has the rule that gets each key.
	winners map[Key]target
	// served are the rules whose copy is in place once the writes are made.
	served []target
}

// Decide returns the writes for one namespace.
func Decide(in *Input) Plan {
	p := &planner{Input: in, winners: map[Key]target{}}
	p.yieldToApplications()
	for _, r := range in.Rules.Rules {
		p.planRule(r)
	}
	untouched := p.removeObsoleteCopies()
	p.planAccounts(untouched)
	p.putQuotasLast()
	return p.plan
}

// DeleteAll is the writes that remove every copy among some objects. What a template
// wrote goes only with the namespace, which is then never left without its policies.
func DeleteAll(objects []*Object, reason string) []Write {
	var writes []Write
	for _, object := range sortedByKey(objects) {
		if object.mayDelete() && !object.IsFromTemplate() {
			writes = append(writes, deletion(object, reason))
		}
	}
	return writes
}

func deletion(object *Object, reason string) Write {
	return Write{Verb: DeleteCopy, Object: object.reference(), Copy: object, Reason: reason, Rules: []string{object.Rule()}}
}

func (p *planner) write(w Write) { p.plan.Writes = append(p.plan.Writes, w) }

// isSourceOf reports whether the object under a key here is one of a rule's sources. Those are all on the hub.
func (in *Input) isSourceOf(r *rule.Rule, key Key) bool {
	return in.Namespace.Cluster == rule.Hub && key.Group == "" && r.Reads(rule.Ref{Kind: key.Kind, Namespace: in.Namespace.Name, Name: key.Name})
}

// object is nil if there is none under the key.
func (in *Input) object(key Key) *Object {
	for _, object := range in.Objects {
		if object.Key() == key {
			return object
		}
	}
	return nil
}

// objectAs is object, but in the output's own version if the kind is read in several.
func (in *Input) objectAs(output rule.Output) *Object {
	if i := slices.IndexFunc(in.Objects, func(o *Object) bool { return o.Kind == output.Kind && o.Name == output.Name }); i >= 0 {
		return in.Objects[i]
	}
	return in.object(KeyOf(output))
}

func sortedByKey(objects []*Object) []*Object {
	return slices.SortedFunc(slices.Values(objects), func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.Kind.Kind, b.Kind.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind.Group, b.Kind.Group))
	})
}
