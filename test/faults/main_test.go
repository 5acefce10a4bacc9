// Package faults_test breaks the controller's process and its way to the API
// server. The cluster must converge with no wrong deletion, no lost copy and no
// stuck Application.
package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

func TestMain(m *testing.M) {
	// Every test here needs a cluster to itself, and no other package runs beside this one.
	kit.SetPoolSize(4)
	kit.Main(m)
}

// arrange gives a test a cluster, and a Secret for every managed Application.
func arrange(t *testing.T) (*kit.Kit, *corev1.Secret) {
	t.Helper()
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	return k, k.Shared("pull")
}

func open(k *kit.Kit, stem string, count int, options ...kit.AppOption) []*argocd.Application {
	k.T.Helper()
	apps := make([]*argocd.Application, count)
	for i := range apps {
		apps[i] = k.App(fmt.Sprint(stem, "-", i), options...)
	}
	return apps
}

// tokens counts the copies by what they hold.
func tokens(k *kit.Kit) map[string]int {
	k.T.Helper()
	var list corev1.SecretList
	k.Must(k.Client.List(k.Ctx, &list, client.MatchingLabels{"berth.dev/copy": "true"}))
	counts := map[string]int{}
	for _, secret := range list.Items {
		counts[string(secret.Data["token"])]++
	}
	return counts
}

// awaitCopies waits until there are so many copies, and all hold the token.
func awaitCopies(k *kit.Kit, count int, token string) {
	k.T.Helper()
	k.Eventually(func() map[string]int { return tokens(k) }).Should(Equal(map[string]int{token: count}))
}

func closeAll(k *kit.Kit, apps []*argocd.Application) {
	k.T.Helper()
	for _, app := range apps {
		k.Delete(app)
	}
}

func awaitTeardown(k *kit.Kit, apps []*argocd.Application) {
	k.T.Helper()
	for _, app := range apps {
		k.AwaitGone(app)
		k.ExpectNoNamespace(app.Spec.Destination.Namespace)
	}
}

// expectUntouched checks that no namespace or copy whose name has the stem was ever deleted.
func expectUntouched(k *kit.Kit, stem string) {
	k.T.Helper()
	k.Expect(k.Writes()).NotTo(ContainElement(MatchRegexp(`^delete (namespaces|secrets) ` + stem)))
}

// changesState leaves out Events, whose loss changes no outcome.
func changesState(r *http.Request) bool {
	return r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/events")
}

func about(resource string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/"+resource) }
}

// when gives the requests that match a fault, and lets the others pass.
func when(matches func(*http.Request) bool, fault testcluster.Fault) func(*http.Request) testcluster.Fault {
	return func(r *http.Request) testcluster.Fault {
		if matches(r) {
			return fault
		}
		return testcluster.Pass
	}
}
