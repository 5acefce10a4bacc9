// Package record is the format of the berth.dev/record annotation: all that a
// teardown needs once the Application, its set and its project are gone.
//
// Every release must read what an earlier one wrote. A change that an older
// reader could take for leave to delete needs a new Version.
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

// Version is the format that this release writes.
const Version = 1

// MaxClaims keeps a record with the longest names inside the 256 KiB that a
// Namespace's annotations may hold.
const MaxClaims = 200

// Record is what Berth knows of one namespace.
type Record struct {
	Version int `json:"version"`
	// UID ties the record to one Namespace. It is empty only in the request
	// that creates the Namespace, and until the write after that.
	UID types.UID `json:"uid"`
	// CreatedAt is set if Berth created the namespace.
	CreatedAt time.Time `json:"createdAt,omitzero"`
	Owned     bool      `json:"owned"`
	Claims    []Claim   `json:"claims,omitempty"`
	// Ended lists deleted Applications that have had their teardown and still exist.
	Ended   []types.UID `json:"ended,omitempty"`
	Wishes  Wishes      `json:"wishes,omitzero"`
	Pending *Pending    `json:"pending,omitempty"`
	// Frozen names the copies that stay, untouched, for workloads left behind.
	Frozen []string `json:"frozen,omitempty"`
}

// Claim is one Application's hold on the namespace.
type Claim struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	// Home and CRD are the UIDs of the Application's own namespace and of its
	// CRD. A change in either means that Argo CD was removed.
	Home types.UID `json:"home"`
	CRD  types.UID `json:"crd"`
	// What the project permits in the namespace.
	MayDelete bool `json:"mayDelete,omitempty"`
	MaySeed   bool `json:"maySeed,omitempty"`
	MayAttach bool `json:"mayAttach,omitempty"`
	// Terms are those in force, the set's included.
	Terms Terms `json:"terms,omitzero"`
	Set   *Set  `json:"set,omitempty"`
	// Cascade says that the Application once had Argo CD's resources finalizer,
	// and CascadeOff that it was then seen live without it.
	Cascade    bool `json:"cascade,omitempty"`
	CascadeOff bool `json:"cascadeOff,omitempty"`
	// Spares says that the Application has the sync option Delete=false.
	Spares bool `json:"spares,omitempty"`
	// Unheld says that Berth has given up adding its finalizer.
	Unheld bool `json:"unheld,omitempty"`
}

// Terms are the annotations that shape a teardown. Zero values are the defaults.
type Terms struct {
	OnDelete     v1alpha1.OnDelete `json:"onDelete,omitempty"`
	GraceSeconds *int64            `json:"graceSeconds,omitempty"`
}

// Set is what an Application last inherited from its ApplicationSet.
type Set struct {
	Name     string `json:"name"`
	Managed  bool   `json:"managed,omitempty"`
	Terms    Terms  `json:"terms,omitzero"`
	Preserve bool   `json:"preserve,omitempty"`
	// Garbled says that one of its values cannot be read.
	Garbled bool `json:"garbled,omitempty"`
}

// Wishes are what departed claims asked of the teardown.
type Wishes struct {
	// KeptBy names an Application with on-delete: keep.
	KeptBy string `json:"keptBy,omitempty"`
	// Stay says why the workloads were meant to stay, whichever they are.
	Stay string `json:"stay,omitempty"`
	// Survivors, as KIND/NAME, keep the namespace for as long as one exists.
	Survivors []string  `json:"survivors,omitempty"`
	NotBefore time.Time `json:"notBefore,omitzero"`
}

// Pending is a deletion that outlasts the last claim.
type Pending struct {
	Claim    Claim `json:"claim"`
	Vanished bool  `json:"vanished,omitempty"`
	// BlockedUntil is when Berth stops waiting for another user to leave.
	BlockedUntil time.Time `json:"blockedUntil,omitzero"`
}

// Parse reads an annotation. Its errors never quote the text.
func Parse(text string) (*Record, error) {
	var r Record
	if json.Unmarshal([]byte(text), &r) != nil {
		return nil, errors.New("it is not the JSON that Berth writes")
	}
	if r.Version != Version {
		return nil, fmt.Errorf("it has format version %d, and this release reads version %d", r.Version, Version)
	}
	if slices.ContainsFunc(r.Claims, Claim.malformed) || r.Pending != nil && r.Pending.Claim.malformed() {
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
	return c.Namespace == "" || c.Name == "" || c.UID == "" || c.Home == "" || c.CRD == "" ||
		c.Terms.malformed() || c.Set != nil && c.Set.Terms.malformed()
}

func (t Terms) malformed() bool {
	const century = 100 * 365 * 24 * 60 * 60
	known := []v1alpha1.OnDelete{"", v1alpha1.OnDeleteDelete, v1alpha1.OnDeleteKeep, v1alpha1.OnDeleteForce}
	return !slices.Contains(known, t.OnDelete) || t.GraceSeconds != nil && (*t.GraceSeconds < 0 || *t.GraceSeconds > century)
}

// Encode gives the annotation's text.
func (r *Record) Encode() (string, error) {
	text, err := json.Marshal(r)
	return string(text), err
}

// Equal reports whether two records would be stored as the same text.
func (r *Record) Equal(other *Record) bool {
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

// Active reports whether there is a claim, or a deletion ahead.
func (r *Record) Active() bool {
	return r != nil && (len(r.Claims) > 0 || r.Pending != nil)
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
