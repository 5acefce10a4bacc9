package faults_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// limitedController may make a number of writes. The reply to the last one is dropped and later
// ones are refused, so killing it is like a crash right after that write.
type limitedController struct {
	*kit.Controller
	writes atomic.Int32
	limit  int32
}

func runLimited(k *kit.Kit, limit int, flags ...string) *limitedController {
	d, proxy := &limitedController{limit: int32(limit)}, k.Through()
	proxy.SetFault(func(r *http.Request) testcluster.Fault {
		if !changesState(r) {
			return testcluster.Pass
		}
		switch n := d.writes.Add(1); {
		case n < d.limit:
			return testcluster.Pass
		case n == d.limit:
			return testcluster.DropReply
		}
		return testcluster.Refuse
	})
	d.Controller = k.RunAs(proxy.Identity, flags...)
	return d
}

func (d *limitedController) reachedLimit() bool { return d.writes.Load() >= d.limit }

func TestACrashAtEachWriteReachesTheSameEnd(t *testing.T) {
	t.Parallel()
	for name, life := range map[string]struct {
		options []kit.AppOption
		writes  int
	}{
		"deleted":     {writes: 8},
		"kept":        {writes: 9, options: []kit.AppOption{kit.Annotated("berth.dev/on-delete=keep")}},
		"after-grace": {writes: 10, options: []kit.AppOption{kit.Annotated("berth.dev/grace-period=1s")}},
	} {
		t.Run(name, func(t *testing.T) {
			k, source := arrange(t)
			k.Patch(source, "metadata: {annotations: {berth.dev/image-pull-secret-service-accounts: default}}")
			// With no window, the namespace is owned only if no crash loses the fact that Berth made it.
			const flag = "--adopt-within=0"
			for limit := 1; limit <= life.writes; limit++ {
				namespace := fmt.Sprint("crash-", limit)
				first, second := runLimited(k, limit, flag), (*kit.Controller)(nil)
				await := func(what string, done func() bool) {
					k.Eventually(func() bool {
						if second == nil && first.reachedLimit() {
							first.Kill()
							second = k.Run(flag)
						}
						return done()
					}).Should(BeTrue(), "%s, with a crash at write %d", what, limit)
				}

				app := k.App(namespace, life.options...)
				await("seeded", func() bool {
					return k.Data(namespace, "pull")["token"] == "one" && len(k.PullSecrets(namespace, "default")) == 1
				})
				k.Delete(app)
				await("released", func() bool { return !k.Exists(app) })
				k.ExpectNoSecret(namespace, "pull")
				switch name {
				case "deleted":
					k.ExpectNoNamespace(namespace)
				case "kept":
					await("detached", func() bool { return len(k.PullSecrets(namespace, "default")) == 0 })
					k.ExpectKept(namespace)
					k.Expect(k.Record(namespace).Owned).To(BeTrue())
				default:
					await("deleted", func() bool { return !k.Live(namespace) })
				}
				await("crashed", func() bool { return second != nil })
				k.Must(second.Stop())
			}
		})
	}
}

func TestAKillDuringAFanOutOrATeardownLosesNothing(t *testing.T) {
	k, source := arrange(t)
	staying, leaving := open(k, "staying", 30), open(k, "leaving", 30)
	killAfter := func(writes int) {
		d := runLimited(k, writes)
		k.Eventually(d.reachedLimit).Should(BeTrue())
		d.Kill()
	}

	killAfter(70)
	killAfter(70)
	c := k.Run()
	awaitCopies(k, 60, "one")
	c.Kill()

	k.Rotate(source, "token=two")
	killAfter(20)
	closeAll(k, leaving)
	killAfter(25)
	killAfter(25)

	k.Run()
	awaitTeardown(k, leaving)
	awaitCopies(k, len(staying), "two")
	expectUntouched(k, "staying")
}
