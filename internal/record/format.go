package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// Version is the format that Berth writes.
const Version = 4

// ErrNewer is wrapped by Parse's error for a record that a later release wrote.
var ErrNewer = errors.New("a newer release of Berth wrote it")

// Encode gives the annotation's text.
func (r *Record) Encode() (string, error) {
	text, err := json.Marshal(struct {
		Version int `json:"version"`
		*Record
	}{Version, r})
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

// header is all that can be read of any version. A newer one may give any other field another type.
type header struct {
	Version      int             `json:"version"`
	Installation json.RawMessage `json:"installation"`
}

func readHeader(text string) (h header) {
	_ = json.Unmarshal([]byte(text), &h) // What is no JSON has version 0.
	return h
}

// VersionOf returns the format of an annotation.
func VersionOf(text string) int { return readHeader(text).Version }

// InstallationOf returns the Installation of an annotation.
func InstallationOf(text string) (installation string) {
	_ = json.Unmarshal(readHeader(text).Installation, &installation) // A record without one is from the cluster's own Berth.
	return installation
}

// Parse reads an annotation in any version up to this one. Its errors never quote the text.
func Parse(text string) (*Record, error) {
	header := readHeader(text)
	if header.Version > Version {
		return nil, fmt.Errorf("%w, in format version %d, and this one reads up to version %d", ErrNewer, header.Version, Version)
	}
	// Version 3 was only ever written from another cluster.
	if header.Version == 3 && header.Installation == nil {
		return nil, fmt.Errorf("%w, in format version 3 without an installation, which this one does not know", ErrNewer)
	}
	var r Record
	err := json.Unmarshal([]byte(text), &r)
	if err == nil && header.Version < Version {
		err = r.convert(text)
	}
	if err != nil || header.Version < 1 {
		return nil, errors.New("it is not the JSON that Berth writes")
	}
	if err := r.validate(); err != nil {
		return nil, err
	}
	return &r, nil
}

// convert fills in what versions 1 to 3 stored in another way. They also listed
// the objects whose marks counted, which is no longer needed: every mark does.
func (r *Record) convert(text string) error {
	var old struct {
		Claims []struct {
			AppSet struct {
				HasInvalidKey bool `json:"garbled"`
			} `json:"set"`
		} `json:"claims"`
		Retention struct {
			// Workloads are each KIND/NAME.
			Workloads []string `json:"survivors"`
			Objects   []struct {
				Object
				Survived bool `json:"survived"`
			} `json:"objects"`
		} `json:"wishes"`
	}
	if err := json.Unmarshal([]byte(text), &old); err != nil {
		return err
	}
	for i, claim := range old.Claims {
		if set := r.Claims[i].AppSet; claim.AppSet.HasInvalidKey && set != nil {
			set.InvalidKey = cmp.Or(set.InvalidKey, "a label or an annotation of its set")
		}
	}
	for _, workload := range old.Retention.Workloads {
		survivor := Object{Group: "apps"}
		survivor.Kind, survivor.Name, _ = strings.Cut(workload, "/")
		if survivor.Kind == "CronJob" {
			survivor.Group = "batch"
		}
		r.Retention.Survivors = append(r.Retention.Survivors, survivor)
	}
	for _, object := range old.Retention.Objects {
		if object.Survived {
			r.Retention.Survivors = append(r.Retention.Survivors, object.Object)
		}
	}
	if r.Pending != nil {
		r.Pending.SetTerms = r.Pending.Claim.SetTerms()
	}
	return nil
}

func (r *Record) validate() error {
	if slices.ContainsFunc(r.AllClaims(), Claim.malformed) {
		return errors.New("one of its claims is incomplete")
	}
	hasEnded := r.Pending != nil || r.Kept != nil
	if hasEnded && len(r.Claims) > 0 || r.Pending != nil && r.Kept != nil {
		return errors.New("it has more than one of a claim, a pending deletion and a keep")
	}
	if _, err := r.Encode(); err != nil {
		return errors.New("one of its times is out of range")
	}
	return nil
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
