// Package sleep_test checks sleep and expiry on a control plane without nodes. The tests write
// what Argo CD would on an Application; e2e/pods has the real one, and a kubelet.
package sleep_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/test/kit"
)

var shared = kit.Share(kit.Argo3)

func TestMain(m *testing.M) {
	kit.SetPoolSize(1)
	kit.Main(m)
}

func arrange(t *testing.T) *kit.Kit {
	t.Helper()
	t.Parallel()
	return shared(t)
}

// syncedAs is the status of an Application whose last sync has succeeded.
func syncedAs(initiator, revision string) string {
	return fmt.Sprintf(`status: {operationState: {phase: Succeeded, startedAt: %q, operation: {initiatedBy: %s, sync: {}}, syncResult: {revision: %s}}}`,
		time.Now().UTC().Format(time.RFC3339), initiator, revision)
}

// running is a preview with two Pods, which sleeps after an hour.
func running(k *kit.Kit, name string, options ...kit.AppOption) *argocd.Application {
	k.T.Helper()
	app := k.Preview(name, append(options, kit.Annotated("berth.dev/sleep-after=1h"))...)
	k.Patch(app, syncedAs("{automated: true}", "one"))
	k.Eventually(func() bool {
		sleep := k.Record(name).Sleep
		return sleep != nil && sleep.Syncs[app.UID].Revision != ""
	}).Should(BeTrue())
	k.Deployment(name, "web", 2)
	k.Eventually(k.PodNames).WithArguments(name).Should(HaveLen(2))
	return app
}

func putToSleep(k *kit.Kit, name string) {
	k.T.Helper()
	k.Age(name)
	k.Eventually(k.SleepPhase).WithArguments(name).Should(Equal(record.Asleep))
}

func awaitAwake(k *kit.Kit, name string) {
	k.T.Helper()
	k.Eventually(k.PodNames).WithArguments(name).Should(HaveLen(2))
	k.Expect(k.Exists(kit.SleepQuota(name))).To(BeFalse())
}

// output runs a command that must succeed.
func output(k *kit.Kit, args ...string) string {
	k.T.Helper()
	text, code := k.Command(args...)
	k.Expect(code).To(BeZero(), text)
	return text
}
