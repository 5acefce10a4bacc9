package commands_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/cli/keep"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

const (
	onDelete  = "berth.dev/on-delete"
	keepUntil = "berth.dev/keep-until"
)

func readNamespace(k *kit.Kit, name string) *corev1.Namespace {
	k.T.Helper()
	ns := kit.NamespaceNamed(name)
	k.Expect(k.Exists(ns)).To(BeTrue())
	return ns
}

func TestKeepSetsTheAnnotationAndUndoRemovesIt(t *testing.T) {
	t.Parallel()
	k := running(t)
	app := k.Preview("keep-plain")

	k.Expect(table(k, 0, "keep", "namespace/keep-plain")).To(HavePrefix("Berth will not delete namespace keep-plain: it has berth.dev/on-delete=keep.\n"))
	k.Expect(readNamespace(k, "keep-plain").Annotations).To(And(HaveKeyWithValue(onDelete, "keep"), Not(HaveKey(keepUntil))))
	k.Expect(k.Record("keep-plain").Claim(app.UID)).NotTo(BeNil())
	k.Expect(table(k, 0, "keep", "keep-plain", "-o", "json")).To(MatchJSON(`{
		"namespace": "keep-plain", "changed": false, "keep": true, "owned": true,
		"summary": "Berth will not delete namespace keep-plain: it has berth.dev/on-delete=keep.",
		"notes": ["It will be kept when Application argocd/keep-plain is deleted, since the Namespace has berth.dev/on-delete=keep.",
			"That keeps the namespace and its volumes, not the running preview: when the Application goes, Argo CD still deletes what it deployed, also a volume in its manifests that lacks Delete=false."]}`))

	k.Expect(table(k, 0, "keep", "keep-plain", "--undo")).To(And(ContainSubstring("no longer has"), ContainSubstring("will be deleted when Application argocd/keep-plain is deleted")))
	k.Expect(readNamespace(k, "keep-plain").Annotations).NotTo(HaveKey(onDelete))
	k.Expect(table(k, 0, "keep", "keep-plain", "--undo", "-o", "yaml")).To(And(ContainSubstring("changed: false"), ContainSubstring("had neither")))
}

func TestKeepForSetsATimeAndNeverShortensIt(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.Namespace("keep-for")
	const threeDays = 72 * time.Hour

	start := time.Now()
	first, _ := ask[keep.Result](k, "keep", "keep-for", "--for", "3d")
	k.Expect(first.KeepUntil).To(And(BeTemporally(">=", start.Add(threeDays)), BeTemporally("<=", time.Now().Add(threeDays+time.Second))))
	k.Expect(readNamespace(k, "keep-for").Annotations).To(Equal(kit.Pairs(keepUntil + "=" + first.KeepUntil.Format(time.RFC3339))))

	shorter, _ := ask[keep.Result](k, "keep", "keep-for", "--for=1h")
	k.Expect(shorter.Changed).To(BeFalse())
	k.Expect(shorter.KeepUntil).To(Equal(first.KeepUntil))
	k.Expect(shorter.Notes).To(ContainElement(ContainSubstring("later time, which stays")))

	longer, _ := ask[keep.Result](k, "keep", "keep-for", "--for=1 week")
	k.Expect(longer.KeepUntil).To(BeTemporally(">=", start.Add(7*24*time.Hour)))
}

func TestKeepSaysWhatBecomesOfAnEarlierValue(t *testing.T) {
	t.Parallel()
	k := running(t)
	for name, test := range map[string]struct {
		metadata, flag, says string
		annotations          OmegaMatcher
	}{
		"keep-then-for": {
			metadata: "annotations: {berth.dev/on-delete: keep}", flag: "--for=1h", says: "the keep does not end then. For the time limit alone",
			annotations: And(HaveKeyWithValue(onDelete, "keep"), HaveKey(keepUntil)),
		},
		"keep-after-for": {
			metadata: `annotations: {berth.dev/keep-until: "2999-01-01"}`, flag: "--undo=false", says: "the keep does not end then",
			annotations: And(HaveKeyWithValue(onDelete, "keep"), HaveKeyWithValue(keepUntil, "2999-01-01")),
		},
		"keep-later-label": {
			metadata: `labels: {berth.dev/keep-until: "2999-01-01"}`, flag: "--for=1h", says: "before 2999-01-02T00:00:00Z",
			annotations: HaveKeyWithValue(keepUntil, "2999-01-02T00:00:00Z"),
		},
		"keep-unreadable": {
			metadata: `annotations: {berth.dev/keep-until: "soon\e[2J"}`, flag: "--for=1h", says: `replaces the value "soon`,
			annotations: HaveKeyWithValue(keepUntil, HaveSuffix("Z")),
		},
		"keep-contradicted": {
			metadata: "labels: {berth.dev/on-delete: force}", flag: "--undo=false", says: `replaces the value "force"`,
			annotations: HaveKeyWithValue(onDelete, "keep"),
		},
		"keep-everywhere": {
			metadata: `labels: {berth.dev/on-delete: keep, berth.dev/keep-until: "2999-01-01"}, annotations: {berth.dev/on-delete: keep, berth.dev/keep-until: soon, team: shop}`,
			flag:     "--undo", says: "no longer has", annotations: Equal(kit.Pairs("team=shop")),
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := k.For(t)
			k.Patch(k.Namespace(name), "metadata: {"+test.metadata+"}")
			k.Expect(table(k, 0, "keep", name, test.flag)).To(ContainSubstring(test.says))
			ns := readNamespace(k, name)
			k.Expect(ns.Annotations).To(test.annotations)
			k.Expect(ns.Labels).NotTo(Or(HaveKey(onDelete), HaveKey(keepUntil)))
		})
	}
}

func TestUndoSaysWhetherADeletionFollows(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.Close(k.Preview("undo-kept", kit.Annotated("berth.dev/on-delete=keep")))
	k.Close(k.Preview("undo-waiting", kit.Annotated("berth.dev/grace-period=1d")))

	k.Expect(table(k, 0, "keep", "undo-kept", "--undo")).To(ContainSubstring("It is kept, since berth.dev/on-delete is keep for Application argocd/undo-kept"))
	k.Expect(table(k, 0, "keep", "undo-waiting", "--for=2d")).To(ContainSubstring("It will be deleted when its wait has ended, and not before "))
	k.Expect(table(k, 0, "keep", "undo-waiting", "--undo")).To(ContainSubstring("It will be deleted when its wait has ended, unless "))

	app := k.Preview("undo-asked")
	table(k, 0, "keep", "undo-asked")
	k.Close(app)
	k.Expect(table(k, 0, "keep", "undo-asked", "--undo")).To(ContainSubstring("It will be deleted when --settle has passed"))
	k.Eventually(k.Record).WithArguments("undo-asked").Should(HaveField("Pending", Not(BeNil())))
}

func TestKeepNeedsOnlyGetAndPatchOnThatNamespace(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.Preview("keep-mine")
	id, err := k.ServiceAccount(k.Ctx, "keep-mine", "developer")
	k.Must(err)
	asDeveloper := func(args ...string) result {
		return berth(k, slices.Concat([]string{"keep", "--kubeconfig=" + id.Kubeconfig}, args)...)
	}
	expectError(k, asDeveloper("keep-mine"), `cannot get resource "namespaces"`, "that right")

	kubectl(k, "create", "role", "keeper", "-n", "keep-mine", "--verb=get,patch", "--resource=namespaces")
	kubectl(k, "create", "rolebinding", "keeper", "-n", "keep-mine", "--role=keeper", "--serviceaccount=keep-mine:developer")
	k.Eventually(func() string { return asDeveloper("keep-mine").stderr }).Should(BeEmpty())
	k.Expect(asDeveloper("keep-mine", "--for=1h").code).To(BeZero())
	k.Expect(readNamespace(k, "keep-mine").Annotations).To(And(HaveKey(onDelete), HaveKey(keepUntil)))
	k.Expect(asDeveloper("keep-mine", "--undo").code).To(BeZero())
}

func TestKeepRefusesANamespaceThatIsGoneOrGoing(t *testing.T) {
	t.Parallel()
	k := running(t)
	expectError(k, berth(k, "keep", "keep-missing"), "namespace keep-missing does not exist")

	// The deletion begins between the command's read and its patch.
	ns := k.Namespace("keep-late")
	k.Patch(ns, "metadata: {finalizers: [example.com/hold]}")
	proxy, err := k.Proxy(k.Admin)
	k.Must(err)
	defer proxy.Close()
	deleteOnce := sync.OnceValue(func() error { return k.Client.Delete(k.Ctx, kit.NamespaceNamed("keep-late")) })
	proxy.SetFault(func(r *http.Request) testcluster.Fault {
		isPatch := r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/keep-late")
		if isPatch && deleteOnce() != nil {
			return testcluster.ServerError
		}
		return testcluster.Pass
	})
	expectError(k, berth(k, "keep", "keep-late", "--kubeconfig="+proxy.Identity.Kubeconfig), "namespace keep-late is already Terminating")
	k.Expect(readNamespace(k, "keep-late").Annotations).NotTo(HaveKey(onDelete))
	k.Strip(ns, "example.com/hold")
}
