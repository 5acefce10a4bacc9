package clusters_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// With no window, a namespace is owned only if no crash loses the fact that Berth made it.
var crashFlags = []string{"--clusters=east", "--adopt-within=0"}

// crashing is a controller that may make a number of writes, on both clusters together. The reply
// to the last one is dropped and later ones are refused, so killing it is like a crash right after that write.
type crashing struct {
	hub        *kit.Kit
	east       *spoke
	controller *kit.Controller
	limit      int32
	writes     atomic.Int32
	crashed    bool
}

func runCrashing(hub *kit.Kit, east *spoke, limit int32) *crashing {
	c, toHub := &crashing{hub: hub, east: east, limit: limit}, hub.Through()
	toHub.SetFault(c.count)
	east.proxy.SetFault(c.count)
	c.controller = hub.RunAs(toHub.Identity, crashFlags...)
	return c
}

func (c *crashing) count(r *http.Request) testcluster.Fault {
	// An access review stores nothing, and the loss of an Event changes no outcome.
	if r.Method == http.MethodGet || strings.HasSuffix(r.URL.Path, "accessreviews") || strings.HasSuffix(r.URL.Path, "/events") {
		return testcluster.Pass
	}
	switch n := c.writes.Add(1); {
	case n < c.limit:
		return testcluster.Pass
	case n == c.limit:
		return testcluster.DropReply
	}
	return testcluster.Refuse
}

// await waits until done. When the limit is reached, it replaces the controller with one that has none.
func (c *crashing) await(what string, done func() bool) {
	c.hub.T.Helper()
	c.hub.Eventually(func() bool {
		if !c.crashed && c.writes.Load() >= c.limit {
			c.controller.Kill()
			c.east.proxy.SetFault(nil)
			c.controller, c.crashed = c.hub.Run(crashFlags...), true
		}
		return done()
	}).Should(BeTrue(), "%s, with a crash at write %d", what, c.limit)
}

func TestACrashAtEachWriteReachesTheSameEnd(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string]bool{"deleted": false, "kept": true} {
		t.Run(name, func(t *testing.T) {
			hub, east := arrange(t)
			hub.Shared("pull", everywhere, attached)

			// The writes of the first contact come only once, so they are no part of the lives below.
			c := runCrashing(hub, east, 1)
			c.await("crashed", func() bool { return c.crashed })
			awaitConnected(hub, c.controller, "east")
			hub.Settle(c.controller)
			hub.Must(c.controller.Stop())

			// The last life is the first that needs fewer writes than it may make.
			var limit int32
			for c.crashed {
				limit++
				c = runCrashing(hub, east, limit)
				c.live(fmt.Sprint("crash-", limit), keep)
				hub.Must(c.controller.Stop())
			}
			hub.Expect(limit).To(BeNumerically(">", 8), "a life has at least 8 writes")
		})
	}
}

// live takes a preview from its creation to its end.
func (c *crashing) live(name string, keep bool) {
	hub, east := c.hub, c.east
	options := []kit.AppOption{east.byName()}
	if keep {
		options = append(options, kit.Annotated("berth.dev/on-delete=keep"))
	}
	app := hub.App(name, options...)
	c.await("seeded", func() bool {
		return east.Data(name, "pull")["token"] == "one" && len(east.PullSecrets(name, "default")) == 1
	})
	hub.Delete(app)
	c.await("released", func() bool { return !hub.Exists(app) })
	east.ExpectNoSecret(name, "pull")
	hub.ExpectNoNamespace(name)
	if !keep {
		east.ExpectNoNamespace(name)
	}
	c.await("detached", func() bool { return len(east.PullSecrets(name, "default")) == 0 })
	if keep {
		east.ExpectKept(name)
		hub.Expect(east.Record(name).Owned).To(BeTrue())
	}
	// The last write may have taken effect since await last looked at the count.
	c.await("restarted", func() bool { return true })
}
