package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
)

// Namespace is what Berth reads of a Namespace.
type Namespace struct {
	Name            string
	UID             types.UID
	ResourceVersion string
	Created         time.Time
	// Deleted is zero unless the namespace is Terminating.
	Deleted time.Time
	Labels  map[string]string

	Protected, Isolated, Adopt bool
	// ShieldKeys are the labels and annotations that make it Protected or Isolated.
	ShieldKeys []string
	// KeysByArgoCD are those of them and of the labels that only Argo CD has written. They are read only while there is a claim.
	KeysByArgoCD []string
	// Unguarded is the Absent of the cluster's Guard, if the Namespace relies on that.
	Unguarded string
	// KeptBy is the berth.dev/ key that rules out a deletion, or empty.
	KeptBy string
	// KeepMark is Argo CD's or Helm's request to keep it, or empty.
	KeepMark string
	// KeepUntil is zero unless it has berth.dev/keep-until.
	KeepUntil time.Time
	// Expires is zero unless it has a berth.dev/expires that can be read.
	Expires time.Time
	// ExpiresSetAt is when its writer last changed the Namespace, or zero if managedFields does not show that.
	ExpiresSetAt time.Time
	// AwakeUntil is zero unless it has berth.dev/awake-until. AwakeUntilInvalid says that this cannot be read.
	AwakeUntil        time.Time
	AwakeUntilInvalid bool
	// InvalidKeys describe the berth.dev/ keys that cannot be read.
	InvalidKeys []string

	// Record is nil if there is none, or if RecordError says why it does not count.
	Record      *record.Record
	RecordError string
	// Status is the annotation berth.dev/status.
	Status string
	// RecordLost says that the annotation has been removed, and Record is its last known value.
	RecordLost bool
	// Requests are the keeps and shields that go back on the Namespace along with a lost record.
	Requests argocd.NamespaceMetadata
	// RecordIsIncomplete says that Record holds more than the annotation does, and has to be written.
	RecordIsIncomplete bool
	// RecordIsNewer says that a later release wrote the annotation, which must stay as it is.
	RecordIsNewer bool
	// RecordIsForeign says that another Berth wrote the annotation, which must stay as it is too.
	RecordIsForeign bool
	// RecordProof is set on another cluster than the hub, and RecordIsUnsealed there if the cluster's Sealer does not accept it.
	RecordProof      record.Proof
	RecordIsUnsealed bool
	// RecordWasInactive says that the ignored record could not have led to a deletion.
	RecordWasInactive bool
	// RestoreSign says what shows that it was made from a backup or an export, or is empty.
	RestoreSign string
	// AnnotationKeys lists the annotations that Berth created it with and that it still has.
	AnnotationKeys []string
	// ReplacedOnSync says that Argo CD replaces the Namespace object at each sync.
	ReplacedOnSync bool

	// Blockers describe the conditions and finalizers that keep it Terminating.
	Blockers []string
	// ByArgoCD says that Argo CD has written the Namespace object.
	ByArgoCD bool
}

// ReadNamespace keeps what decisions need of a Namespace. installation is that of its Cluster.
func ReadNamespace(object *corev1.Namespace, installation string) *Namespace {
	return ReadNamespaceAfter(nil, object, installation)
}

// ReadNamespaceAfter is ReadNamespace with the state that was seen before, which
// may be nil. If the record has been removed since, it carries that one over, and the Requests.
func ReadNamespaceAfter(before *Namespace, object *corev1.Namespace, installation string) *Namespace {
	if wasWiped(before, object) {
		object = withRequests(object, before.Requests)
	}
	ns := &Namespace{
		Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion,
		Created: object.CreationTimestamp.Time, Labels: object.Labels,
		KeepMark: argocd.KeepMark(&object.ObjectMeta), ReplacedOnSync: argocd.HasSyncOption(&object.ObjectMeta, "Replace=true"),
		ByArgoCD: slices.ContainsFunc(object.ManagedFields, argocd.IsFieldManager),
		Status:   object.Annotations[v1alpha1.AnnotationStatus],
	}
	ns.readSwitches(&object.ObjectMeta)
	ns.readKeepRequests(&object.ObjectMeta)
	ns.readAwakeUntil(&object.ObjectMeta)
	ns.readRecord(before, object, installation)
	ns.RestoreSign = ns.restoreSign(object)
	if ns.Record != nil {
		ns.Requests = ns.peoplesRequests(object)
	}
	if len(ns.Claims()) > 0 {
		ns.KeysByArgoCD = ns.keysByArgoCD(object)
	}
	for _, claim := range ns.Record.AllClaims() {
		ns.AnnotationKeys = append(ns.AnnotationKeys, keysPresentIn(claim.CreatedWith.Annotations, object.Annotations)...)
	}
	if object.DeletionTimestamp != nil {
		ns.Deleted = object.DeletionTimestamp.Time
		ns.Blockers = blockersOf(object)
	}
	return ns
}

// IsNamespaceName reports whether a Namespace could have a name.
func IsNamespaceName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// Terminating reports whether the namespace exists and has a deletion timestamp.
func (n *Namespace) Terminating() bool { return n != nil && !n.Deleted.IsZero() }

// Live reports whether the namespace exists and is not Terminating.
func (n *Namespace) Live() bool { return n != nil && n.Deleted.IsZero() }

// LiveUID is the UID of a live namespace, and else empty.
func (n *Namespace) LiveUID() types.UID {
	if n.Live() {
		return n.UID
	}
	return ""
}

// Claims are those in the record, if there is a namespace and it has one.
func (n *Namespace) Claims() []record.Claim {
	if n == nil || n.Record == nil {
		return nil
	}
	return n.Record.Claims
}

// IsClaimedBy reports whether there is a namespace, and its record has a claim of an Application.
func (n *Namespace) IsClaimedBy(application types.UID) bool {
	return n != nil && n.Record.Claim(application) != nil
}

// DependsOnUsers reports whether it matters which Applications use the namespace, also those without a claim.
func (n *Namespace) DependsOnUsers() bool {
	return n != nil && (n.Record.Active() || !n.Expires.IsZero())
}

// IsKept reports whether the namespace has stayed after its last claim ended, and has been given no expiry since.
func (n *Namespace) IsKept() bool {
	return n.Live() && n.Record.IsKept() && (!n.HasExpiry() || n.AsksToBeKept())
}

// HasExpiry reports whether the Namespace has a berth.dev/expires that no later keep outranks.
func (n *Namespace) HasExpiry() bool {
	return !n.Expires.IsZero() && (n.Record == nil || !n.Expires.Equal(n.Record.OutrankedExpiry))
}

// MaySleep reports whether the record keeps the namespace's idle time.
func (n *Namespace) MaySleep() bool { return n != nil && n.Record != nil && n.Record.Sleep != nil }

// Owned reports whether Berth may delete the namespace.
func (n *Namespace) Owned() bool { return n.Adopt || (n.Record != nil && n.Record.Owned) }

// readKeepRequests reads on-delete, keep-until and expires. A key or a value that cannot be read means keep.
func (n *Namespace) readKeepRequests(object *metav1.ObjectMeta) {
	var keyErrors []KeyError
	for _, text := range ValuesOf(object, v1alpha1.AnnotationOnDelete) {
		switch v1alpha1.OnDelete(parse.Word(text)) {
		case v1alpha1.OnDeleteKeep:
			n.KeptBy = KeepAnnotation
		case v1alpha1.OnDeleteDelete:
		default:
			err := fmt.Errorf("%s means nothing on a Namespace; use keep, or set it on the Application", parse.Quote(text))
			keyErrors = append(keyErrors, NewKeyError(v1alpha1.AnnotationOnDelete, err))
		}
	}
	var err error
	if n.KeepUntil, err = readLatest(object, v1alpha1.AnnotationKeepUntil, parse.Deadline); err != nil {
		keyErrors = append(keyErrors, NewKeyError(v1alpha1.AnnotationKeepUntil, err))
	}
	parseExpiry := func(text string) (time.Time, error) { return parse.Expiry(text, n.Created) }
	if n.Expires, err = readLatest(object, v1alpha1.AnnotationExpires, parseExpiry); err != nil {
		keyErrors = append(keyErrors, NewKeyError(v1alpha1.AnnotationExpires, err))
	}
	for _, entry := range object.ManagedFields {
		if !n.Expires.IsZero() && entry.Time != nil && manages(entry, v1alpha1.AnnotationExpires) {
			n.ExpiresSetAt = Later(n.ExpiresSetAt, entry.Time.UTC())
		}
	}
	for _, keyErr := range slices.Concat(keyErrors, namespaceKeys.unknownKeys(object)) {
		n.KeptBy = cmp.Or(n.KeptBy, keyErr.Key+", which is not understood")
		n.InvalidKeys = append(n.InvalidKeys, keyErr.Message)
	}
}

func (n *Namespace) readAwakeUntil(object *metav1.ObjectMeta) {
	var err error
	if n.AwakeUntil, err = readLatest(object, v1alpha1.AnnotationAwakeUntil, parse.Deadline); err != nil {
		n.AwakeUntilInvalid = true
		n.InvalidKeys = append(n.InvalidKeys, StaysAwakeMessage(v1alpha1.AnnotationAwakeUntil, err))
	}
}

// readLatest returns the later of a key's times as a label and as an annotation, and an error if either cannot be read.
func readLatest(object *metav1.ObjectMeta, key string, read func(string) (time.Time, error)) (latest time.Time, err error) {
	for _, text := range ValuesOf(object, key) {
		value, readErr := read(text)
		latest, err = Later(latest, value), cmp.Or(err, readErr)
	}
	return latest, err
}

// ForbidsDeletion reports whether the Namespace's own labels or annotations forbid its deletion now.
func (n *Namespace) ForbidsDeletion(now time.Time) bool {
	return n.Protected || n.KeptBy != "" || n.KeepMark != "" || n.KeepUntil.After(now)
}

func (n *Namespace) readRecord(before *Namespace, object *corev1.Namespace, installation string) {
	text, present := object.Annotations[v1alpha1.AnnotationRecord]
	if !present {
		_, claimed := object.Labels[v1alpha1.LabelClaimed]
		if wasWiped(before, object) {
			n.Record, n.RecordProof, n.RecordLost = before.Record, before.RecordProof, true
		} else if claimed {
			n.RecordError = "it was removed"
		}
		return
	}
	stored, err := record.Parse(text)
	switch {
	case err != nil:
		n.RecordError, n.RecordIsNewer = err.Error(), errors.Is(err, record.ErrNewer)
	case stored.Installation != installation && stored.Installation == "":
		n.RecordError, n.RecordIsForeign = "another Berth wrote it, which runs on that cluster", true
	case stored.Installation != installation:
		n.RecordError, n.RecordIsForeign = "another Berth wrote it, with the installation ID "+parse.Quote(stored.Installation), true
	case !stored.BelongsTo(n.UID, n.Created):
		n.RecordError = "it was written for another Namespace, of which this one is a restore or a clone"
		n.RecordWasInactive = !stored.Active() && (!stored.Owned || stored.Kept != nil)
	default:
		n.Record = stored
		if installation != "" {
			n.RecordProof = record.ProofOf(n.Name, text)
		}
		n.convertExpiry(object, record.VersionOf(text))
	}
}

// convertExpiry works out what a record from before version 4 does not say: whether the expiry of a kept namespace
// came before the keep. It may have if Berth has written to the Namespace since, so the answer has to be stored now.
func (n *Namespace) convertExpiry(object *corev1.Namespace, version int) {
	n.RecordIsIncomplete = version < 4 && n.Record.IsKept() && !n.Expires.IsZero()
	isBerthsSince := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == v1alpha1.ManagedByBerth && entry.Time != nil && !entry.Time.Time.Before(n.ExpiresSetAt)
	}
	if n.RecordIsIncomplete && (n.ExpiresSetAt.IsZero() || slices.ContainsFunc(object.ManagedFields, isBerthsSince)) {
		n.Record.OutrankedExpiry = n.Expires
	}
}

func blockersOf(object *corev1.Namespace) []string {
	var blockers []string
	for _, condition := range object.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			blockers = append(blockers, condition.Message)
		}
	}
	for _, finalizer := range object.Finalizers {
		blockers = append(blockers, "The Namespace has finalizer "+finalizer)
	}
	for _, finalizer := range object.Spec.Finalizers {
		if finalizer != corev1.FinalizerKubernetes {
			blockers = append(blockers, "The Namespace has finalizer "+string(finalizer))
		}
	}
	return blockers
}

// AsksToBeKept reports whether the Namespace itself has a keep, a keep mark, or a key that may have been meant as one.
func (n *Namespace) AsksToBeKept() bool { return n.KeptBy != "" || n.KeepMark != "" }

// StillOn returns those of the keys that the namespace still has.
func (n *Namespace) StillOn(keys record.MetadataKeys) record.MetadataKeys {
	if keys.IsZero() {
		return record.MetadataKeys{}
	}
	return record.MetadataKeys{Labels: keysPresentIn(keys.Labels, n.Labels), Annotations: keysAmong(keys.Annotations, n.AnnotationKeys)}
}

func keysAmong(keys, others []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !slices.Contains(others, key) })
}

func keysPresentIn(keys []string, entries map[string]string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, present := entries[key]
		return !present
	})
}
