package record_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

const (
	namespaceUID   = "0b8f6c1e-52d4-4c0a-9a57-3d1e8f7a6b01"
	applicationUID = "7c2d9e40-1f6b-4a83-b5c9-0e4a7d3f2c02"
	homeUID        = "e15a3b77-8c09-4d62-a1f4-6b2c9d0e5a03"
	crdUID         = "4f9e0d28-b3a1-47c5-8e76-1a5d2c8b9f04"
)

var created = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

// fixtures are what the files in testdata mean. Clusters hold such records, so
// a file there is never changed or removed; a new field gets a new file.
func fixtures() map[string]*record.Record {
	return map[string]*record.Record{
		"v1-kept.json":         {UID: namespaceUID},
		"v1-kept-because.json": {UID: namespaceUID, KeptBecause: "Berth does not own it"},
		"v3-remote.json":       {Installation: "hub-1", UID: namespaceUID, Owned: true},
		"v1-asleep.json": {UID: namespaceUID, Owned: true, Sleep: &record.Sleep{
			ActiveAt: created, AwakeUntil: created.Add(time.Hour), Phase: record.Asleep, Since: created.Add(8 * time.Hour),
			Syncs:  map[types.UID]record.Sync{applicationUID: {Source: "c291cmNl", Revision: "cmV2aXNl", ByPersonAt: created.Unix()}},
			Freed:  record.Requests{Pods: 3, MilliCPU: 750, MemoryBytes: 1 << 30},
			Owners: []record.Owner{{APIVersion: "example.com/v1", Kind: "Database", Name: "main"}},
		}},
		"v1-claimed.json": {
			UID: namespaceUID, CreatedAt: created, Owned: true,
			Claims: []record.Claim{{
				Namespace: "argocd", Name: "shop-pr-7", UID: applicationUID, AppNamespaceUID: homeUID, CRD: crdUID,
				MayDelete: true, MaySeed: true, MayAttach: true, Cascade: true, CascadeOff: true, SyncDeleteFalse: true, FinalizerGivenUp: true,
				Settings: record.Settings{OnDelete: v1alpha1.OnDeleteKeep, GraceSeconds: new(int64(3600))},
				AppSet: &record.AppSet{
					Name: "shop", Managed: true, Preserve: true, InvalidKey: "a label or an annotation of its set",
					Settings: record.Settings{OnDelete: v1alpha1.OnDeleteKeep, GraceSeconds: new(int64(0))},
				},
			}},
			Ended: []types.UID{"a6c4f1b9-7e35-4082-9d1b-5f8e3a0c7d05"},
			Retention: record.Retention{
				KeptBy: "argocd/shop-db", StayReason: "ApplicationSet db has preserveResourcesOnDeletion",
				Survivors: []record.Object{{Group: "apps", Kind: "StatefulSet", Name: "db"}}, NotBefore: created.Add(24 * time.Hour),
			},
			Frozen: []string{"db-password"},
		},
		"v1-suspended.json": {
			UID: namespaceUID, Owned: true,
			Claims: []record.Claim{{
				Namespace: "argocd", Name: "shop-pr-7", UID: applicationUID, AppNamespaceUID: homeUID, CRD: crdUID,
				AppSet:     &record.AppSet{Name: "shop", InvalidKey: "berth.dev/keep"},
				InvalidKey: "berth.dev/ondelete", Registered: true,
				SuspendedUntil: created.Add(10 * time.Minute), BrakedUntil: created.Add(time.Hour),
				CreatedWith: record.MetadataKeys{Labels: []string{"team"}, Annotations: []string{"owner"}},
			}},
			Retention: record.Retention{KeptBy: "argocd/shop-db", KeptByKey: "berth.dev/protected", NotBefore: created.Add(time.Hour)},
		},
		"v2-pending.json": {
			UID: namespaceUID, Owned: true,
			Retention: record.Retention{Survivors: []record.Object{{Group: "example.com", Kind: "Database", Name: "main"}}},
			Pending: &record.Pending{KeepUntil: created.Add(24 * time.Hour), Claim: record.Claim{
				Namespace: "argocd", Name: "shop-pr-7", UID: applicationUID, AppNamespaceUID: homeUID, CRD: crdUID,
			}},
		},
		"v4-claimed.json": {
			UID: namespaceUID, Restored: true, Owned: true,
			Claims:     []record.Claim{{Namespace: "argocd", Name: "shop-pr-7", UID: applicationUID, AppNamespaceUID: homeUID, CRD: crdUID, Project: "cHJvamVj"}},
			Retention:  record.Retention{Survivors: []record.Object{{Group: "apps", Kind: "StatefulSet", Name: "db"}}},
			Inspection: record.Inspection{Keeper: "Secret key is marked to be kept", HasVolume: true},
		},
		"v4-account-denied.json": {
			UID: namespaceUID, Owned: true,
			Claims: []record.Claim{{Namespace: "argocd", Name: "shop-pr-7", UID: applicationUID, AppNamespaceUID: homeUID, CRD: crdUID, AccountDenied: true}},
		},
		"v4-kept.json": {
			UID: namespaceUID, Owned: true, LeftBy: "argocd/shop-pr-7", OutrankedExpiry: created, KeptBecause: "the Namespace has berth.dev/on-delete=keep",
			Kept: &record.Kept{NamespaceAsks: true, Cure: "berth keep shop-pr-7 --undo ends that", Pending: record.Pending{
				Claim:    record.Claim{Namespace: "argocd", Name: "shop-pr-7", UID: applicationUID, AppNamespaceUID: homeUID, CRD: crdUID},
				SetTerms: record.SetTerms{OnDelete: v1alpha1.OnDeleteForce, InvalidKey: "berth.dev/sleep-afer"}, WasKept: true,
			}},
		},
		"v1-pending.json": {
			UID: namespaceUID, Owned: true, Retention: record.Retention{NotBefore: created.Add(24 * time.Hour)},
			Pending: &record.Pending{Vanished: true, BlockedUntil: created.Add(10 * time.Minute), Claim: record.Claim{
				Namespace: "argocd", Name: "shop-pr-7", UID: applicationUID, AppNamespaceUID: homeUID, CRD: crdUID,
				MayDelete: true, Settings: record.Settings{OnDelete: v1alpha1.OnDeleteForce},
			}},
		},
	}
}

// fixture is a file as the annotation holds it, on one line.
func fixture(t testing.TB, name string) string {
	t.Helper()
	var line bytes.Buffer
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err == nil {
		err = json.Compact(&line, text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return line.String()
}

func TestEveryVersionIsReadWholeAndWrittenAsTheNewest(t *testing.T) {
	for name, want := range fixtures() {
		text := fixture(t, name)
		if got, err := record.Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s = %+v, %v; want %+v", name, got, err, want)
		}
		written, err := want.Encode()
		if err != nil || !strings.HasPrefix(written, `{"version":4,`) || strings.HasPrefix(name, "v4") && written != text {
			t.Errorf("%s is written as %s, %v", name, written, err)
		}
		if again, err := record.Parse(written); err != nil || !reflect.DeepEqual(again, want) {
			t.Errorf("%s reads back as %+v, %v", name, again, err)
		}
	}
}

func TestTheFixturesUseEveryField(t *testing.T) {
	var all strings.Builder
	for name := range fixtures() {
		all.WriteString(fixture(t, name))
	}
	for _, kind := range []reflect.Type{
		reflect.TypeFor[record.Record](), reflect.TypeFor[record.Claim](), reflect.TypeFor[record.Settings](),
		reflect.TypeFor[record.AppSet](), reflect.TypeFor[record.Retention](), reflect.TypeFor[record.Pending](),
		reflect.TypeFor[record.Object](), reflect.TypeFor[record.MetadataKeys](),
		reflect.TypeFor[record.Kept](), reflect.TypeFor[record.SetTerms](), reflect.TypeFor[record.Inspection](),
	} {
		for field := range kind.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); !field.Anonymous && !strings.Contains(all.String(), `"`+key+`":`) {
				t.Errorf("no fixture has %s.%s", kind.Name(), field.Name)
			}
		}
	}
}

func TestANewerVersionIsRecognizedWhateverItsFieldsAre(t *testing.T) {
	if _, err := record.Parse(`{"claims":{"of":"another type"},"version":5}`); !errors.Is(err, record.ErrNewer) {
		t.Errorf("got %v", err)
	}
}

func TestAFieldFromALaterReleaseIsPassedOver(t *testing.T) {
	if r, err := record.Parse(`{"version":1,"owned":true,"later":[1]}`); err != nil || !r.Owned {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestADamagedRecordIsRefusedWithoutBeingQuoted(t *testing.T) {
	claimed, pending := fixture(t, "v1-claimed.json"), fixture(t, "v1-pending.json")
	for name, text := range map[string]string{
		"empty":             "",
		"null":              "null",
		"cut short":         claimed[:len(claimed)/2],
		"followed by more":  claimed + "canary",
		"a later version":   `{"version":5,"uid":"canary"}`,
		"a wrong type":      `{"version":1,"owned":"canary"}`,
		"a claim in part":   `{"version":1,"claims":[{"name":"canary"}]}`,
		"an empty deletion": `{"version":1,"pending":{}}`,
		"unknown terms":     strings.Replace(pending, "force", "canary", 1),
		"a negative grace":  strings.Replace(claimed, `"graceSeconds":0`, `"graceSeconds":-1`, 1),
		"an endless grace":  strings.Replace(claimed, "3600", "9223372036854775807", 1),
		"a zone too far":    strings.Replace(claimed, "00Z", "00+24:00", 1),
		"claimed and due":   strings.TrimSuffix(claimed, "}") + "," + strings.TrimPrefix(pending, "{"),
	} {
		if r, err := record.Parse(text); r != nil || err == nil || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: got %+v, %v", name, r, err)
		}
	}
}

func TestARecordBelongsToOneNamespace(t *testing.T) {
	for name, c := range map[string]struct {
		record record.Record
		want   bool
	}{
		"its UID":                 {record.Record{UID: namespaceUID}, true},
		"another UID":             {record.Record{UID: "other", CreatedAt: created}, false},
		"just created":            {record.Record{CreatedAt: created.Add(time.Minute)}, true},
		"created at another time": {record.Record{CreatedAt: created.Add(-time.Hour)}, false},
		"neither UID nor time":    {record.Record{}, false},
	} {
		if c.record.BelongsTo(namespaceUID, created) != c.want {
			t.Errorf("%s: got %t", name, !c.want)
		}
	}
}

func TestEqualLooksOnlyAtWhatIsStored(t *testing.T) {
	r := &record.Record{CreatedAt: created}
	if !r.Equal(&record.Record{CreatedAt: created.In(time.FixedZone("", 0)), Claims: []record.Claim{}, Frozen: []string{}}) {
		t.Error("an empty list or a zone's name makes a difference")
	}
	if r.Equal(nil) || r.Equal(&record.Record{CreatedAt: created, Owned: true}) {
		t.Error("another record is equal")
	}
}

func TestTheFullestRecordFitsInAnAnnotation(t *testing.T) {
	r, name := fixtures()["v1-claimed.json"], strings.Repeat("n", 253)
	claim := r.Claims[0]
	claim.Namespace, claim.Name, claim.AppSet.Name, claim.Project = name[:63], name, name, name[:8]
	claim.AppSet.InvalidKey = ""
	r.Claims, r.Ended = slices.Repeat([]record.Claim{claim}, record.MaxClaims), slices.Repeat(r.Ended, record.MaxClaims)
	r.Retention.Survivors, r.Frozen = slices.Repeat([]record.Object{{Group: "apps", Kind: "StatefulSet", Name: name}}, 50), slices.Repeat([]string{name}, 50)
	const forOthers = 16 << 10
	if text, err := r.Encode(); err != nil || len(text) > apivalidation.TotalAnnotationSizeLimitB-forOthers {
		t.Errorf("it takes %d bytes, %v", len(text), err)
	}
}

func FuzzParse(f *testing.F) {
	for name := range fixtures() {
		f.Add(fixture(f, name))
	}
	f.Add(`{"version":1,"claims":[],"createdAt":"2026-03-01T10:00:00.5+02:00"}`)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := record.Parse(text)
		if err != nil {
			if r != nil {
				t.Fatal("a refused record is returned")
			}
			return
		}
		if (r.Pending != nil || r.Kept != nil) && len(r.Claims) > 0 {
			t.Fatalf("accepted: %+v", r)
		}
		for _, claim := range r.Claims {
			if grace := claim.Settings.GraceSeconds; claim.UID == "" || grace != nil && time.Duration(*grace)*time.Second < 0 {
				t.Fatalf("accepted: %+v", claim)
			}
		}
		written, err := r.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if again, err := record.Parse(written); err != nil || !again.Equal(r) {
			t.Fatalf("%s reads back as %+v, %v", written, again, err)
		}
	})
}
