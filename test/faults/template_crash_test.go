package faults_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/kit"
)

const crashTemplate = `
apiVersion: berth.dev/v1alpha1
kind: NamespaceTemplate
metadata: {name: %[1]s}
spec:
  targetApplications: {selector: {matchLabels: {test: %[1]s}}}
  generatedSecrets: [{name: db, keys: [%[2]s], stringData: {url: "%[3]s:${password}"}}]
  objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: developers}
    roleRef: {kind: ClusterRole, name: %[3]s}`

// Each round has one crash, a write later than the last. The rounds end when a whole life takes fewer writes than that.
func TestACrashAtAnyWriteKeepsAGeneratedValueAndCompletesATemplate(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	for limit, crashed := 1, true; crashed; limit++ {
		name := fmt.Sprint("template-", limit)
		controller := runLimited(k, limit)
		current, password := controller.Controller, ""
		crashed = false
		await := func(what string, done func() bool) {
			k.Eventually(func() bool {
				// The value is read before the restart too, so that one whose reply was lost counts.
				mustCrash := !crashed && controller.reachedLimit()
				if mustCrash {
					controller.Kill()
				}
				if now := k.Data(name, "db")["password"]; password == "" {
					password = now
				} else if now != password {
					t.Fatalf("a crash at write %d changed the password", limit)
				}
				if mustCrash {
					current, crashed = k.Run(), true
				}
				return done()
			}).Should(BeTrue(), "%s, with a crash at write %d", what, limit)
		}
		binding := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "developers"}}
		binds := func(role string) bool { return k.Exists(binding) && binding.RoleRef.Name == role }

		k.Apply(fmt.Sprintf(crashTemplate, name, "password", "view"))
		app := k.App(name, kit.Labelled("test="+name), kit.Annotated("berth.dev/on-delete=keep"))
		await("written", func() bool { return password != "" && binds("view") })
		template := k.Apply(fmt.Sprintf(crashTemplate, name, "password, salt", "edit"))
		await("changed", func() bool { return k.Data(name, "db")["salt"] != "" && binds("edit") })
		k.Delete(app)
		await("released", func() bool { return !k.Exists(app) })
		k.Expect(k.Data(name, "db")).To(And(HaveKeyWithValue("password", password), HaveKeyWithValue("url", "edit:"+password)))
		k.Expect(k.Exists(binding)).To(BeFalse(), "access ends with the claim")

		current.Kill()
		k.Delete(template)
	}
	k.Expect(k.Writes()).NotTo(ContainElement(HavePrefix("delete secrets")))
}
