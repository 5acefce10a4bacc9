package clusters_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/test/kit"
)

// removeGuard leaves a cluster as if nothing of Berth's were installed on it.
func removeGuard(k *kit.Kit) {
	k.T.Helper()
	k.Delete(&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "berth-namespaces"}})
}

func annotate(k *kit.Kit, namespace, key, value string) {
	k.T.Helper()
	k.Patch(kit.NamespaceNamed(namespace), fmt.Sprintf("metadata: {annotations: {%s: %q}}", key, value))
}

func TestWithoutThePolicyPatchingANamespaceDoesNotGetItDeleted(t *testing.T) {
	hub, east := arrange(t)
	removeGuard(east.Kit)
	flags := []string{"--clusters=east", "--settle=1s", "--adopt-within=0"}
	first := hub.Run(flags...)
	preview := east.preview(hub, "preview", kit.Annotated("berth.dev/grace-period=2s"))
	hub.Eventually(hub.Data).WithArguments("berth-system", "berth-seals").Should(HaveLen(1))

	expiring := east.Namespace("expiring")
	annotate(east.Kit, "expiring", "berth.dev/expires", time.Now().Add(2*time.Second).Format(time.RFC3339))
	east.AwaitEvent(expiring, "Warning ExpiryBlocked", "berth-namespaces is not installed", "config/spoke")

	adopted := east.Namespace("adopted", "berth.dev/adopt=true")
	app := east.preview(hub, "adopted")
	east.AwaitEvent(adopted, "Warning InvalidValue", "berth.dev/adopt does not count")
	hub.Close(app)

	edited := east.Namespace("edited")
	app = east.preview(hub, "edited")
	text := east.FetchNamespace("edited").Annotations["berth.dev/record"]
	annotate(east.Kit, "edited", "berth.dev/record", strings.Replace(text, `"owned":false`, `"owned":true`, 1))
	hub.Close(app)
	east.Expect(east.Record(edited.Name).Owned).To(BeFalse())

	// The forgery comes while Berth is down, so only what Berth has stored can tell it from a record of its own.
	hub.Must(first.Stop())
	forged, genuine := east.Namespace("forged"), east.Record("preview")
	text, err := (&record.Record{Installation: genuine.Installation, UID: forged.UID, Owned: true, Pending: &record.Pending{Claim: genuine.Claims[0]}}).Encode()
	hub.Must(err)
	annotate(east.Kit, "forged", "berth.dev/record", text)
	hub.Run(flags...)
	east.AwaitEvent(forged, "Warning RecordIgnored", "lacks Berth's seal")
	east.Eventually(east.Record).WithArguments("forged").Should(HaveField("Owned", BeFalse()))

	hub.Close(preview)
	awaitDeleted(east.Kit, "preview")
	for _, name := range []string{"expiring", "adopted", "edited", "forged"} {
		east.ExpectKept(name)
	}
	output, _ := hub.Command("plan", "--clusters=east")
	hub.Expect(output).To(And(ContainSubstring("ExpiryBlocked"), Not(ContainSubstring("delete namespace"))))
}

func TestTheRecordsThatWereThereBeforeTheKeyStillCount(t *testing.T) {
	hub, east := arrange(t)
	removeGuard(east.Kit)
	first := hub.Run("--clusters=east")
	app := east.preview(hub, "preview")
	hub.Eventually(hub.Data).WithArguments("berth-system", "berth-seals").Should(HaveLen(1))
	hub.Must(first.Stop())

	unsealed, err := east.Record("preview").Encode()
	hub.Must(err)
	annotate(east.Kit, "preview", "berth.dev/record", unsealed)
	hub.Delete(kit.SecretNamed("berth-system", "berth-seals"))
	output, _ := hub.Command("plan", "--clusters=east")
	hub.Expect(output).To(ContainSubstring("write seals"))
	second := hub.Run("--clusters=east")
	hub.Eventually(hub.Data).WithArguments("berth-system", "berth-seals").Should(HaveLen(1))
	hub.Must(second.Stop())

	hub.Run("--clusters=east")
	hub.Close(app)
	east.ExpectNoNamespace("preview")
}

func TestControlCharactersInAClustersNameReachNeitherMetricsNorTheLog(t *testing.T) {
	clusters := borrow(t, 2)
	hub, east := clusters[0], newSpoke(clusters[1], "east")
	registration := east.registration()
	secret := register(hub, registration)
	hub.Change(secret, func() { secret.Data["name"] = []byte("east\x1b[2J\nfake") })
	controller := hub.Run("--clusters=*", "--zap-encoder=console", "--zap-log-level=debug")
	awaitConnected(hub, controller, `east\\x1b[2J\\nfake`)
	east.AwaitClaim(hub.App("preview", east.byURL()))
	hub.Expect(string(hub.Scrape(controller)) + controller.Output()).NotTo(Or(ContainSubstring("\x1b"), ContainSubstring("\nfake"), ContainSubstring(`\u001b`)))
}
