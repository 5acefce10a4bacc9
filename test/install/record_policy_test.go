package install

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

const (
	hubRecord     = `{"version":3,"installation":"hub","uid":"1","owned":true}`
	localRecord   = `{"version":1,"uid":"1","owned":false}`
	anotherBerths = "belongs to the Berth of another cluster"
)

func withRecord(ns *corev1.Namespace, text string) *corev1.Namespace {
	return mark(ns, "annotation", v1alpha1.AnnotationRecord, text)
}

// storeRecord gives a Namespace a record, whichever it had.
func storeRecord(t *testing.T, ns *corev1.Namespace, text string) {
	t.Helper()
	for _, step := range []string{absent, text} {
		*ns = *withRecord(ns, step)
		manifest.Must(t, admin.Update(t.Context(), ns))
	}
}

// newHubNamespace returns a tenant and their Namespace with the hub's record, once config/spoke is in force.
func newHubNamespace(t *testing.T) (user, *corev1.Namespace) {
	t.Helper()
	applyFolder(t, cluster, spokeFolder)
	tenant, ns := newGuardedTenant(t)
	storeRecord(t, ns, hubRecord)
	manifest.Eventually(t, func() error {
		return outcome(admin.Update(t.Context(), withRecord(ns, localRecord), client.DryRunAll), anotherBerths)
	})
	return tenant, ns
}

func TestARecordKeepsItsInstallation(t *testing.T) {
	_, ns := newHubNamespace(t)
	encode := func(r record.Record) string {
		text, err := r.Encode()
		manifest.Must(t, err)
		return text
	}
	hubs := encode(record.Record{Installation: "hub"})
	// Close to the 256 KiB that annotations may hold, to stay inside the budget of a CEL expression.
	large := []string{strings.Repeat("a", 250<<10)}
	hubsLarge := encode(record.Record{Installation: "hub", Frozen: large})

	for name, edit := range map[string]struct{ from, to, refusal string }{
		"by the same installation":     {hubs, encode(record.Record{Installation: "hub", Owned: true}), ""},
		"by another installation":      {hubs, encode(record.Record{Installation: "other"}), anotherBerths},
		"by one with a longer name":    {hubs, encode(record.Record{Installation: "hub-2"}), anotherBerths},
		"by a local Berth":             {hubs, encode(record.Record{}), anotherBerths},
		"by one that only quotes it":   {hubs, encode(record.Record{Frozen: []string{hubs}}), anotherBerths},
		"by an empty text":             {hubs, "", anotherBerths},
		"removed":                      {hubs, absent, ""},
		"added":                        {absent, hubs, ""},
		"a local one by a local Berth": {localRecord, encode(record.Record{Owned: true}), ""},
		"a damaged one":                {"{", localRecord, ""},
		"a large one by the same":      {hubsLarge, encode(record.Record{Installation: "hub", Frozen: large, Owned: true}), ""},
		"a large one by a local Berth": {hubsLarge, encode(record.Record{Frozen: large}), anotherBerths},
	} {
		t.Run(name, func(t *testing.T) {
			storeRecord(t, ns, edit.from)
			edited := withRecord(ns, edit.to)
			for _, berth := range []string{testcluster.BerthUser, hubUser} {
				err := newUser(t, berth).Patch(t.Context(), edited.DeepCopy(), client.MergeFrom(ns), client.DryRunAll)
				if err := outcome(err, edit.refusal); err != nil {
					t.Errorf("%s: %v", berth, err)
				}
			}
			for _, subresource := range []string{"", "status", "finalize"} {
				if err := outcome(tryUpdate(t, user{Client: admin}, subresource, edited), edit.refusal); err != nil {
					t.Errorf("an administrator, subresource %q: %v", subresource, err)
				}
			}
		})
	}
}

func TestATenantCanEditAHubsNamespaceButNotRemoveItsRecord(t *testing.T) {
	tenant, ns := newHubNamespace(t)
	manifest.Must(t, tryUpdate(t, tenant, "", mark(ns, "annotation", "example.com/team", "shop")))
	manifest.Must(t, outcome(tryUpdate(t, tenant, "", withRecord(ns, absent)), "only someone who may delete Namespaces"))
}
