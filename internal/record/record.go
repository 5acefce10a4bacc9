// Package record is the format of the berth.dev/record annotation: all that a
// teardown needs once the Application, its set and its project are gone.
//
// Every release must read what an earlier one wrote. A change that an older
// reader could mistake for permission to delete needs a new version, which is written
// only where the change is used. The JSON names never change, so some differ
// from the Go names.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
)

const (
	// Version is the format of most records.
	Version = 1
	// versionWithObjects adds Retention.Objects, Retention.Unlisted and Pending.KeepUntil. Each
	// keeps a namespace that a reader of version 1 would delete.
	versionWithObjects = 2
	// LatestVersion adds Installation. Without it, a Berth on that cluster would take the record for its own.
	LatestVersion = 3
)

// ErrNewer is wrapped by Parse's error for a record that a later release wrote.
var ErrNewer = errors.New("a newer release of Berth wrote it")

// MaxClaims keeps a record with the longest names inside the 256 KiB that a
// Namespace's annotations may hold.
const MaxClaims = 200

// Record is what Berth knows of one namespace.
type Record struct {
	Version int `json:"version"`
	// Installation names the Berth that wrote the record from another cluster. It is empty on a Berth's own cluster.
	Installation string `json:"installation,omitempty"`
	// UID ties the record to one Namespace. It is empty only in the request
	// that creates the Namespace, and until the write after that.
	UID types.UID `json:"uid"`
	// CreatedAt is set if Berth created the namespace.
	CreatedAt time.Time `json:"createdAt,omitzero"`
	// Restored says that the namespace had just been restored when this record took the place of the one that it came with.
	Restored bool `json:"restored,omitempty"`
	// Owned says that Berth may delete the namespace.
	Owned  bool    `json:"owned"`
	Claims []Claim `json:"claims,omitempty"`
	// Ended lists deleted Applications that have had their teardown and still exist.
	Ended     []types.UID `json:"ended,omitempty"`
	Retention Retention   `json:"wishes,omitzero"`
	Pending   *Pending    `json:"pending,omitempty"`
	// Frozen names the copies that stay, untouched, for workloads left behind.
	Frozen []string `json:"frozen,omitempty"`
	// Sleep is set while a claim asks for sleep, and until the namespace has woken.
	Sleep *Sleep `json:"sleep,omitempty"`
	// KeptBecause says why the namespace stayed when its last claim ended. It is only shown to people.
	KeptBecause string `json:"keptBecause,omitempty"`
}

// Claim says that one Application uses the namespace, and with which settings.
type Claim struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	// AppNamespaceUID and CRD are the UIDs of the Application's own namespace and of its
	// CRD. A change in either means that Argo CD was removed.
	AppNamespaceUID types.UID `json:"home"`
	CRD             types.UID `json:"crd"`
	// These say that the AppProject permits the Namespace, Secret and ServiceAccount kinds.
	MayDelete bool `json:"mayDelete,omitempty"`
	MaySeed   bool `json:"maySeed,omitempty"`
	MayAttach bool `json:"mayAttach,omitempty"`
	// Settings are those in force, the set's included.
	Settings Settings `json:"terms,omitzero"`
	AppSet   *AppSet  `json:"set,omitempty"`
	// Cascade says that the Application once had Argo CD's resources finalizer,
	// and CascadeOff that it was then seen live without it.
	Cascade    bool `json:"cascade,omitempty"`
	CascadeOff bool `json:"cascadeOff,omitempty"`
	// SyncDeleteFalse says that the Application has the sync option Delete=false.
	SyncDeleteFalse bool `json:"spares,omitempty"`
	// FinalizerGivenUp says that Berth has given up adding its finalizer.
	FinalizerGivenUp bool `json:"unheld,omitempty"`
	// InvalidKey is a label or annotation of the Application that Berth cannot
	// read. Settings.OnDelete is then keep.
	InvalidKey string `json:"invalidKey,omitempty"`
	// Registered says that the destination had a cluster Secret when it was last permitted.
	Registered bool `json:"registered,omitempty"`
	// SuspendedUntil is when Berth stops waiting for a missing AppProject or cluster.
	SuspendedUntil time.Time `json:"suspendedUntil,omitzero"`
	// BrakedUntil is set if the Application went in a mass deletion. Retention.NotBefore is no earlier.
	BrakedUntil time.Time `json:"brakedUntil,omitzero"`
	// CreatedWith has the keys of managedNamespaceMetadata that Berth created the namespace with.
	CreatedWith MetadataKeys `json:"createdWith,omitzero"`
}

// MetadataKeys name labels and annotations.
type MetadataKeys struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

// IsZero reports whether there is no key.
func (k MetadataKeys) IsZero() bool { return len(k.Labels)+len(k.Annotations) == 0 }

// Settings are the annotations that shape a teardown. Zero values are the defaults.
type Settings struct {
	OnDelete     v1alpha1.OnDelete `json:"onDelete,omitempty"`
	GraceSeconds *int64            `json:"graceSeconds,omitempty"`
}

// AppSet is what an Application last inherited from its ApplicationSet.
type AppSet struct {
	Name     string   `json:"name"`
	Managed  bool     `json:"managed,omitempty"`
	Settings Settings `json:"terms,omitzero"`
	// Preserve is its preserveResourcesOnDeletion.
	Preserve bool `json:"preserve,omitempty"`
	// HasInvalidValue says that one of its values cannot be read.
	HasInvalidValue bool `json:"garbled,omitempty"`
	// InvalidKey is the label or annotation that has that value.
	InvalidKey string `json:"invalidKey,omitempty"`
}

// Retention holds the reasons to keep the namespace, or to delay its deletion, that ended claims left behind.
type Retention struct {
	// KeptBy names an Application with on-delete: keep.
	KeptBy string `json:"keptBy,omitempty"`
	// KeptByKey is set if that Application did not say keep, but had an invalid label or annotation.
	KeptByKey string `json:"keptByKey,omitempty"`
	// StayReason says why the workloads were meant to stay, whichever they are.
	StayReason string `json:"stay,omitempty"`
	// Survivors are workloads, as KIND/NAME. They keep the namespace for as long as one exists.
	Survivors []string `json:"survivors,omitempty"`
	// Objects are all else that was left behind and may keep the namespace.
	Objects []Object `json:"objects,omitempty"`
	// Unlisted says that an Application has left by opting out or moving, so that
	// what it deployed is not known. A mark on any object then keeps the namespace.
	Unlisted bool `json:"unlisted,omitempty"`
	// NotBefore is the earliest time of deletion: the end of a grace period, of --settle or of the brake.
	NotBefore time.Time `json:"notBefore,omitzero"`
}

// Object is something that a departed Application deployed.
type Object struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	// Survived says that it outlived a cascade, and keeps the namespace for as long
	// as it exists. Any other object does so for as long as it is marked to be kept.
	Survived bool `json:"survived,omitempty"`
}

// Pending is a deletion that is scheduled for after the last claim has ended.
type Pending struct {
	// Claim is the last claim, whose settings apply.
	Claim Claim `json:"claim"`
	// Vanished says that an Application went without waiting for Berth's finalizer.
	Vanished bool `json:"vanished,omitempty"`
	// BlockedUntil is when Berth stops waiting for another user to leave.
	BlockedUntil time.Time `json:"blockedUntil,omitzero"`
	// DeletedAt is when a generated Application was deleted, so that the brake can count it after a restart.
	DeletedAt time.Time `json:"deletedAt,omitzero"`
	// KeepUntil is the Namespace's berth.dev/keep-until, while that lies ahead.
	KeepUntil time.Time `json:"keepUntil,omitzero"`
}

// Parse reads an annotation. Its errors never quote the text.
func Parse(text string) (*Record, error) {
	// A newer version may give any other field another type.
	var header struct {
		Version      int             `json:"version"`
		Installation json.RawMessage `json:"installation"`
	}
	_ = json.Unmarshal([]byte(text), &header) // What is no JSON fails below.
	if header.Version > LatestVersion {
		return nil, fmt.Errorf("%w, in format version %d, and this one reads up to version %d", ErrNewer, header.Version, LatestVersion)
	}
	if header.Version == LatestVersion && header.Installation == nil {
		return nil, fmt.Errorf("%w, in format version %d without an installation, which this one does not know", ErrNewer, header.Version)
	}
	var r Record
	if json.Unmarshal([]byte(text), &r) != nil || r.Version < Version {
		return nil, errors.New("it is not the JSON that Berth writes")
	}
	pendingIsMalformed := r.Pending != nil && r.Pending.Claim.malformed()
	if slices.ContainsFunc(r.Claims, Claim.malformed) || pendingIsMalformed {
		return nil, errors.New("one of its claims is incomplete")
	}
	if r.Pending != nil && len(r.Claims) > 0 {
		return nil, errors.New("it has both a claim and a pending deletion")
	}
	if _, err := r.Encode(); err != nil {
		return nil, errors.New("one of its times is out of range")
	}
	return &r, nil
}

func (c Claim) malformed() bool {
	incomplete := c.Namespace == "" || c.Name == "" || c.UID == "" || c.AppNamespaceUID == "" || c.CRD == ""
	appSetIsMalformed := c.AppSet != nil && c.AppSet.Settings.malformed()
	return incomplete || c.Settings.malformed() || appSetIsMalformed
}

func (s Settings) malformed() bool {
	const maxGraceSeconds = 100 * 365 * 24 * 60 * 60
	known := []v1alpha1.OnDelete{"", v1alpha1.OnDeleteDelete, v1alpha1.OnDeleteKeep, v1alpha1.OnDeleteForce}
	graceOutOfRange := s.GraceSeconds != nil && (*s.GraceSeconds < 0 || *s.GraceSeconds > maxGraceSeconds)
	return !slices.Contains(known, s.OnDelete) || graceOutOfRange
}

// Encode gives the annotation's text, in the oldest version that can hold the record.
func (r *Record) Encode() (string, error) {
	stored := *r
	stored.Version = Version
	hasKeepUntil := r.Pending != nil && !r.Pending.KeepUntil.IsZero()
	if len(r.Retention.Objects) > 0 || r.Retention.Unlisted || hasKeepUntil {
		stored.Version = versionWithObjects
	}
	if r.Installation != "" {
		stored.Version = LatestVersion
	}
	text, err := json.Marshal(&stored)
	return string(text), err
}

// Equal reports whether two records would be stored as the same text.
func (r *Record) Equal(other *Record) bool {
	if r == nil || other == nil {
		return r == other
	}
	a, errA := r.Encode()
	b, errB := other.Encode()
	return errA == nil && errB == nil && a == b
}

// BelongsTo reports whether the record was written for this very Namespace,
// and not for one that it was restored or cloned from.
func (r *Record) BelongsTo(uid types.UID, created time.Time) bool {
	const clockSkew = 5 * time.Minute
	if r.UID == "" {
		return created.Sub(r.CreatedAt).Abs() <= clockSkew
	}
	return r.UID == uid
}

// Active reports whether there is a claim, or a pending deletion.
func (r *Record) Active() bool {
	return r != nil && (len(r.Claims) > 0 || r.Pending != nil)
}

// AllClaims are the claims, or the last one if a deletion is pending.
func (r *Record) AllClaims() []Claim {
	switch {
	case r == nil:
		return nil
	case r.Pending != nil:
		return []Claim{r.Pending.Claim}
	}
	return r.Claims
}

// DeleteAt is when a pending deletion is due.
func (r *Record) DeleteAt() time.Time {
	if r.Pending != nil && r.Pending.KeepUntil.After(r.Retention.NotBefore) {
		return r.Pending.KeepUntil
	}
	return r.Retention.NotBefore
}

// Claim returns an Application's claim, or nil.
func (r *Record) Claim(application types.UID) *Claim {
	if r == nil {
		return nil
	}
	for i := range r.Claims {
		if r.Claims[i].UID == application {
			return &r.Claims[i]
		}
	}
	return nil
}

// Application is the claimant as NAMESPACE/NAME.
func (c Claim) Application() string {
	return c.Namespace + "/" + c.Name
}

// ApplicationSet is the claimant's set as NAMESPACE/NAME, or empty.
func (c Claim) ApplicationSet() string {
	if c.AppSet == nil {
		return ""
	}
	return c.Namespace + "/" + c.AppSet.Name
}
