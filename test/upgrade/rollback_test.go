package upgrade_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

// trial is one guard, prepared up to three times.
type trial struct {
	guard
	// control has its teardown under the current release, and the other two under the old one.
	control, rolledBack previews
	// protected is labelled berth.dev/protected before the rollback. It is empty if the old release keeps anyway.
	protected previews
}

func testRollback(t *testing.T, old, current version) {
	// Without the namespace controller a deleted namespace stays Terminating, which shows the decision and costs less.
	k := current.newCluster(t, "serviceaccount")
	installDatabaseCRD(k)
	controller := current.start(k)

	var trials []trial
	var controls, remaining previews
	for _, g := range guards {
		tr := trial{guard: g, control: g.prepare(k, g.name+"-control"), rolledBack: g.prepare(k, g.name)}
		if slices.Contains(g.deletedBy, old.name) {
			tr.protected = g.prepare(k, g.name+"-protected")
		}
		trials = append(trials, tr)
		controls.open = append(controls.open, tr.control.open...)
		remaining.open = slices.Concat(remaining.open, tr.rolledBack.open, tr.protected.open)
	}
	closed(k, controls)

	witness := k.Preview("witness", kit.Labelled("needs=database"))
	named := k.Shared("named", "berth.dev/namespaces=already-kept")
	k.AwaitData("already-kept", "named", "token=one")
	k.Patch(named, "metadata: {annotations: {berth.dev/namespaces: null}}")
	k.AwaitEvent(named, "Warning InvalidRule")
	k.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: berth-system, name: settings}, data: {mode: preview}}")
	k.Apply(`{apiVersion: berth.dev/v1alpha1, kind: SecretSync, metadata: {name: settings}, spec: {targetNamespaces: [witness],
  sources: [{configMap: {namespace: berth-system, name: settings}}], targetKind: ConfigMap, targetSecretName: settings}}`)
	k.Eventually(k.Writes).Should(ContainElement("create configmaps witness/settings"))
	k.Apply(`{apiVersion: berth.dev/v1alpha1, kind: NamespaceTemplate, metadata: {name: database}, spec: {targetApplications: {selector:
  {matchLabels: {needs: database}}}, generatedSecrets: [{name: database, keys: [password]}]}}`)
	k.Eventually(k.Data).WithArguments(witness.Name, "database").Should(HaveLen(1))
	password := k.Data(witness.Name, "database")

	k.Settle(controller)
	k.Must(controller.Stop())
	k.ExpectNoSecret(witness.Name, "named")
	k.ExpectNoSecret(witness.Name, "settings")
	for _, tr := range trials {
		for _, namespace := range slices.Concat(tr.control.namespaces, tr.rolledBack.namespaces, tr.protected.namespaces) {
			k.Expect(k.Live(namespace)).To(BeTrue(), "the current release has deleted namespace %s", namespace)
		}
		for _, namespace := range tr.protected.namespaces {
			k.Patch(kit.NamespaceNamed(namespace), `metadata: {labels: {berth.dev/protected: "true"}}`)
		}
	}

	old.install(k)
	oldController := old.start(k)
	k.Settle(oldController)
	closed(k, remaining)
	k.Settle(oldController)

	for _, tr := range trials {
		t.Run(tr.name, func(t *testing.T) {
			k := k.For(t)
			kept := !slices.Contains(tr.deletedBy, old.name)
			for _, namespace := range tr.rolledBack.namespaces {
				k.Expect(k.Live(namespace)).To(Equal(kept), "whether namespace %s is kept", namespace)
				if tr.afterRollback != nil {
					tr.afterRollback(k, namespace)
				}
			}
			for _, namespace := range tr.protected.namespaces {
				k.ExpectKept(namespace)
			}
		})
	}
	t.Run("secretsync-of-a-configmap", func(t *testing.T) {
		k := k.For(t)
		asSecret := k.Data(witness.Name, "settings") != nil
		k.Expect(asSecret).To(Equal(old.name == firstRelease), "whether the copy is written as a Secret")
	})
	t.Run("generated-secret", func(t *testing.T) {
		k := k.For(t)
		k.Expect(k.Data(witness.Name, "database")).To(Equal(password))
	})
	t.Run("secret-that-lost-its-targets", func(t *testing.T) {
		k := k.For(t)
		widened := k.Data(witness.Name, "named") != nil
		k.Expect(widened).To(Equal(old.name == firstRelease), "whether the Secret goes to every managed Application")
	})
}
