package teardown_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/test/kit"
)

func TestAKeepSurvivesTheLossOfTheRecord(t *testing.T) {
	k := withDefaults(t)
	keeper := seeded(k, "replaced-db", kit.Into("replaced"), kit.Annotated("berth.dev/on-delete=keep"))
	last := seeded(k, "replaced-web", kit.Into("replaced"))
	k.Close(keeper)
	k.ReplaceNamespace("replaced")
	k.Close(last)
	k.ExpectKept("replaced")
	k.AwaitEvent(last, "Normal NamespaceKept", "argocd/replaced-db")
}

func TestALostRecordComesBackWithItsOwnership(t *testing.T) {
	k := withShortWaits(t)
	app := seeded(k, "restored")
	before := k.Record("restored")
	k.ReplaceNamespace("restored")
	k.Eventually(k.Record).WithArguments("restored").Should(Equal(before))
	k.Expect(k.FetchNamespace("restored").Labels).To(HaveKeyWithValue("berth.dev/claimed", "true"))
	k.Close(app)
	k.ExpectNoNamespace("restored")
	k.Expect(k.Times("delete secrets restored/pull")).To(HaveLen(1))
}

func TestALostRecordComesBackWithItsScheduledDeletion(t *testing.T) {
	k := withDefaults(t)
	k.Close(seeded(k, "restored-pending", kit.Annotated("berth.dev/grace-period=1d")))
	deadline := k.Record("restored-pending").Retention.NotBefore
	k.ReplaceNamespace("restored-pending")
	k.Eventually(k.Record).WithArguments("restored-pending").ShouldNot(BeNil())
	k.Expect(k.Record("restored-pending").Retention.NotBefore).To(Equal(deadline))
}

func TestARecordOfANewerVersionIsNeverWritten(t *testing.T) {
	k := withDefaults(t)
	const newer = `{"version":99,"owned":true,"claims":"in another form"}`
	ns := kit.NamespaceNamed("newer")
	ns.Labels, ns.Annotations = kit.Pairs("berth.dev/adopt=true"), kit.Pairs("berth.dev/record="+newer)
	k.Create(ns)
	app := k.App("newer", kit.Annotated("berth.dev/on-delete=force"), kit.Finalized(finalizer))
	k.AwaitEvent(app, "Warning ClaimRefused", "version")
	k.Close(app)
	k.ExpectKept("newer")
	k.Expect(k.FetchNamespace("newer").ResourceVersion).To(Equal(ns.ResourceVersion))
}

func TestARecordFromABackupWarnsOnlyWhereThereIsSomethingToDecide(t *testing.T) {
	k := withDefaults(t)
	k.Shared("backup", "berth.dev/namespaces=backup-*")
	writer := `"version":1`
	if kit.Remote() {
		// There a record is this Berth's only if it names the installation.
		k.Preview("beside-backups")
		writer = fmt.Sprintf(`"version":3,"installation":%q`, k.Record("beside-backups").Installation)
	}
	restore := func(name string, owned bool, annotations ...string) *corev1.Namespace {
		ns := kit.NamespaceNamed(name)
		ns.Annotations = kit.Pairs(annotations...)
		ns.Annotations["berth.dev/record"] = fmt.Sprintf(`{%s,"uid":"from-before-the-restore","owned":%t}`, writer, owned)
		k.Create(ns)
		// The copy shows that Berth has made a pass.
		k.AwaitData(name, "backup", "token=one")
		return ns
	}
	silent := []*corev1.Namespace{
		restore("backup-kept", false),
		restore("backup-adopted", true, "berth.dev/adopt=true"),
		restore("backup-protected", true, "berth.dev/protected=true"),
		restore("backup-pinned", true, "berth.dev/on-delete=keep"),
	}
	k.AwaitEvent(restore("backup-owned", true), "Warning RecordIgnored", "berth.dev/adopt")
	for _, ns := range silent {
		k.Expect(k.Events(ns)).To(BeEmpty(), ns.Name)
		k.ExpectKept(ns.Name)
	}
}

func TestAKeepComesBackWithTheRecord(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "wiped-keep")
	k.Patch(kit.NamespaceNamed("wiped-keep"), "metadata: {annotations: {berth.dev/on-delete: keep}}")
	k.ReplaceNamespace("wiped-keep")
	k.AwaitClaim(app)
	k.Expect(k.FetchNamespace("wiped-keep").Annotations).To(HaveKeyWithValue("berth.dev/on-delete", "keep"))
	k.Close(app)
	k.ExpectKept("wiped-keep")
}
