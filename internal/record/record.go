// Package record is the format of the berth.dev/record annotation: all that a
// teardown needs once the Application, its set and its project are gone.
//
// Every release must read what an earlier one wrote. Berth writes only the newest version,
// and Parse converts the others. The JSON names never change, so some differ from the Go names.
package record

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// MaxClaims keeps a record with the longest names inside the 256 KiB that a
// Namespace's annotations may hold.
const MaxClaims = 200

// Record is what Berth knows of one namespace.
type Record struct {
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
	// A record has claims, a Pending or a Kept, and never two of them.
	Pending *Pending `json:"pending,omitempty"`
	Kept    *Kept    `json:"kept,omitempty"`
	// LeftBy is the Application, as NAMESPACE/NAME, whose claim was the last to end.
	LeftBy string `json:"leftBy,omitempty"`
	// OutrankedExpiry is the berth.dev/expires that the Namespace had when it was kept. That one deletes nothing.
	OutrankedExpiry time.Time  `json:"outrankedExpiry,omitzero"`
	Inspection      Inspection `json:"inspection,omitzero"`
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
	// Project is a digest of the AppProject's name. It is empty in a claim that is older than version 4.
	Project string `json:"project,omitempty"`
	// These say that the AppProject permits the Namespace, Secret and ServiceAccount kinds.
	MayDelete bool `json:"mayDelete,omitempty"`
	MaySeed   bool `json:"maySeed,omitempty"`
	MayAttach bool `json:"mayAttach,omitempty"`
	// AccountDenied says that MayDelete is false only because of the ServiceAccount that Argo CD impersonates.
	AccountDenied bool `json:"accountDenied,omitempty"`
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
	// InvalidKey is a label or annotation of the Application that Berth cannot read.
	InvalidKey string `json:"invalidKey,omitempty"`
	// Registered says that the destination had a cluster Secret when it was last permitted.
	Registered bool `json:"registered,omitempty"`
	// SuspendedUntil is when Berth stops waiting for a missing AppProject or cluster.
	SuspendedUntil time.Time `json:"suspendedUntil,omitzero"`
	// BrakedUntil is set if the Application left a volume behind while its set lived. Retention.NotBefore is no earlier.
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
	// InvalidKey is a label or annotation of the set that Berth cannot read.
	InvalidKey string `json:"invalidKey,omitempty"`
}

// Inspection is what Berth found in the namespace after a sync, as it would be once Argo CD's cascade has run.
type Inspection struct {
	// Keeper says which object will keep the namespace and why, or is empty.
	Keeper    string `json:"keeper,omitempty"`
	HasVolume bool   `json:"hasVolume,omitempty"`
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

// IsKept reports whether the last claim has ended, and no deletion is to follow.
func (r *Record) IsKept() bool { return r != nil && !r.Active() }

// AllClaims are the claims, or the last one of a namespace that is pending or kept.
func (r *Record) AllClaims() []Claim {
	switch {
	case r == nil:
		return nil
	case r.Pending != nil:
		return []Claim{r.Pending.Claim}
	case r.Kept != nil:
		return []Claim{r.Kept.Claim}
	}
	return r.Claims
}

// IsBraked reports whether a deletion is waiting for --brake-period.
func (r *Record) IsBraked(now time.Time) bool {
	return r != nil && r.Pending != nil && r.Pending.Claim.BrakedUntil.After(now)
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

// FirstInvalidKey is a label or an annotation of the Application or of its set that cannot be read, or empty.
func (c Claim) FirstInvalidKey() string {
	if c.AppSet == nil {
		return c.InvalidKey
	}
	return cmp.Or(c.InvalidKey, c.AppSet.InvalidKey)
}

// SetTerms are those that the claim has from the set's own labels and annotations.
func (c Claim) SetTerms() SetTerms {
	if c.AppSet == nil {
		return SetTerms{}
	}
	return SetTerms{OnDelete: c.AppSet.Settings.OnDelete, InvalidKey: c.AppSet.InvalidKey}
}
