package faults_test

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

func TestTheAPIServerRestarts(t *testing.T) {
	k, source := arrange(t)
	k.Run()
	staying, leaving := open(k, "staying", 10), open(k, "leaving", 10)
	awaitCopies(k, 20, "one")
	closeAll(k, leaving)
	k.Rotate(source, "token=two")
	k.Must(k.RestartAPIServer(k.Ctx))

	later := open(k, "staying-later", 2)
	awaitTeardown(k, leaving)
	awaitCopies(k, len(staying)+len(later), "two")
	expectUntouched(k, "staying")
}

func TestAShareOfRequestsFails(t *testing.T) {
	k, source := arrange(t)
	proxy := k.Through()
	c := k.RunAs(proxy.Identity, "--adopt-within=0")
	var mu sync.Mutex
	random, injected := rand.New(rand.NewPCG(1, 1)), map[testcluster.Fault]int{}
	proxy.SetFault(func(*http.Request) testcluster.Fault {
		mu.Lock()
		defer mu.Unlock()
		fault := testcluster.Pass
		if random.IntN(5) == 0 {
			fault = []testcluster.Fault{testcluster.TooManyRequests, testcluster.ServerError, testcluster.DropReply}[random.IntN(3)]
		}
		injected[fault]++
		return fault
	})
	proxy.ExpireWatches()

	sync := k.Sync("renamed", "sourceNamespace: berth-system, sourceSecretName: pull, targetSecretName: renamed, targetApplications: {projects: ['*']}")
	staying, leaving := open(k, "staying", 10), open(k, "leaving", 10)
	kept := open(k, "kept", 3, kit.Annotated("berth.dev/on-delete=keep"))
	awaitCopies(k, 2*23, "one")
	k.Rotate(source, "token=two")
	closeAll(k, leaving)
	closeAll(k, kept)

	awaitTeardown(k, leaving)
	for _, app := range kept {
		k.AwaitGone(app)
		k.ExpectKept(app.Name)
	}
	awaitCopies(k, 2*len(staying), "two")
	k.AwaitStatus(sync, "Synced", len(staying), len(staying), 0)
	expectUntouched(k, "staying")
	k.Must(c.Stop())
	mu.Lock()
	defer mu.Unlock()
	k.Expect(injected).To(HaveLen(4))
}

func TestArgoCDArrivesGoesAndComesBack(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	k.Shared("pull")
	k.Shared("selected", "berth.dev/namespaces=default")
	k.Run("--settle=0")
	k.AwaitData("default", "selected", "token=one")

	k.Must(k.InstallArgoCD(k.Ctx, 2))
	k.App("staying")
	k.AwaitData("staying", "pull", "token=one")
	_, err := k.Kubectl(k.Ctx, "delete", "crd", "applications.argoproj.io", "applicationsets.argoproj.io", "appprojects.argoproj.io")
	k.Must(err)

	k.Must(k.InstallArgoCD(k.Ctx, 3))
	app := k.Preview("leaving")
	k.Close(app)
	k.ExpectNoNamespace("leaving")
	k.ExpectData("staying", "pull", "token=one")
	expectUntouched(k, "staying")
}
