package sharing_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

// previewWithCopy opens the preview NAME, and waits until a SecretSync has given it the Secret NAME.
func previewWithCopy(t *testing.T, name, entry, moreSpec string) (*kit.Kit, *argocd.Application, *v1alpha1.SecretSync) {
	t.Helper()
	t.Parallel()
	k := withArgo(t)
	k.Secret("berth-system", name, entry)
	sync := k.Sync(name, fmt.Sprintf("sourceNamespace: berth-system, sourceSecretName: %[1]s, targetApplications: {selector: {matchLabels: {test: %[1]s}}}, %s", name, moreSpec))
	app := k.Preview(name, kit.Labelled("test="+name))
	k.AwaitStatus(sync, "Synced", 1, 1, 0)
	return k, app, sync
}

func awaitFailure(k *kit.Kit, sync *v1alpha1.SecretSync, reason string) {
	k.T.Helper()
	k.Eventually(func() *v1alpha1.SecretSync {
		k.Exists(sync)
		return sync
	}).Should(HaveField("Status.Failures", ConsistOf(HaveField("Reason", reason))))
}

// secretWrites are when the controller tried to write one Secret.
func secretWrites(k *kit.Kit, namespace, name string) []time.Time {
	k.T.Helper()
	secret := " secrets " + namespace + "/" + name
	return k.Times("create"+secret, "update"+secret, "patch"+secret, "delete"+secret)
}

func TestBerthBacksOffFromAControllerThatKeepsResettingALabel(t *testing.T) {
	k := arrange(t, "fight")
	source, sync := k.Secret("fight-src", "fight", "token=one"), k.Sync("fight", from("fight"))
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	ns, secret := k.FetchNamespace("fight-a"), kit.SecretNamed("fight-a", "fight")
	reset := func() { k.Patch(secret, "metadata: {labels: {app.kubernetes.io/managed-by: another}}") }
	resetAndAwaitRepair := func() {
		reset()
		k.Eventually(func() map[string]string {
			k.Exists(secret)
			return secret.Labels
		}).Should(HaveKeyWithValue("app.kubernetes.io/managed-by", "berth"))
	}

	resetAndAwaitRepair()
	resetAndAwaitRepair()
	k.Expect(k.Events(ns)).To(BeEmpty())
	resetAndAwaitRepair()
	resetAndAwaitRepair()
	writes := secretWrites(k, "fight-a", "fight")
	k.Expect(writes).To(HaveLen(5))
	k.Expect(writes[3].Sub(writes[2])).To(BeNumerically(">=", 2*time.Second))
	k.Expect(writes[4].Sub(writes[3])).To(BeNumerically(">=", 6*time.Second))

	reset()
	awaitFailure(k, sync, "Contested")
	k.AwaitStatus(sync, "CopiesFailed", 2, 1, 1)
	k.AwaitEvent(ns, "Warning Contested", "fight")

	// Neither another namespace nor a rotation waits for the next try.
	k.Delete(kit.SecretNamed("fight-b", "fight"))
	k.AwaitData("fight-b", "fight", "token=one")
	k.Rotate(source, "token=two")
	k.AwaitData("fight-a", "fight", "token=two")
	k.Expect(secretWrites(k, "fight-a", "fight")[5].Sub(writes[4])).To(BeNumerically("<", 18*time.Second))
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
}

func TestBerthBacksOffFromAControllerThatKeepsDeletingACopy(t *testing.T) {
	k, app, _ := previewWithCopy(t, "pruned", "token=one", "")
	for range 3 {
		k.Delete(kit.SecretNamed("pruned", "pruned"))
		k.AwaitData("pruned", "pruned", "token=one")
	}
	k.AwaitEvent(app, "Warning Contested", "pruned")
	writes := secretWrites(k, "pruned", "pruned")
	k.Expect(writes).To(HaveLen(4))
	k.Expect(writes[3].Sub(writes[2])).To(BeNumerically(">=", 2*time.Second))
}

func TestBerthBacksOffFromASelfHealOfAServiceAccount(t *testing.T) {
	k, app, sync := previewWithCopy(t, "healed", `.dockerconfigjson={"auths": {"registry.example": {"auth": "YTpi"}}}`,
		"targetType: kubernetes.io/dockerconfigjson, imagePullSecretServiceAccounts: [web]")
	web := account("healed", "web", "theirs")
	k.Create(web)
	k.Deployed(app, web)
	for range 4 {
		awaitPullSecrets(k, web, "theirs", "healed")
		k.Patch(web, "imagePullSecrets: [{name: theirs}]")
	}
	awaitFailure(k, sync, "Contested")
	k.AwaitEvent(app, "Warning Contested", "ServiceAccount", "web", "imagePullSecrets")
	k.AwaitEvent(k.FetchNamespace("healed"), "Warning Contested", "ServiceAccount")
	writes := k.Times("patch serviceaccounts healed/web")
	k.Expect(writes[3].Sub(writes[2])).To(BeNumerically(">=", 2*time.Second))

	// The cure is to list the copy in the manifest.
	k.Patch(web, "imagePullSecrets: [{name: theirs}, {name: healed}]")
	k.AwaitStatus(sync, "Synced", 1, 1, 0)
}

func TestACopyMakesWayForTheApplicationsOwnSecret(t *testing.T) {
	k, app, sync := previewWithCopy(t, "yield", "token=one", "adoptExisting: true")
	secret := k.AwaitData("yield", "yield", "token=one")
	k.Deployed(app, secret)
	k.AwaitGone(secret)
	awaitFailure(k, sync, "Conflict")

	theirs := k.Secret("yield", "yield", "token=theirs")
	k.Sync("yield-witness", "sourceNamespace: berth-system, sourceSecretName: yield, targetSecretName: witness, targetNamespaces: [yield]")
	k.AwaitData("yield", "witness", "token=one")
	k.Expect(k.AwaitData("yield", "yield", "token=theirs").ResourceVersion).To(Equal(theirs.ResourceVersion))

	k.Delete(theirs)
	k.Deployed(app)
	k.AwaitData("yield", "yield", "token=one")
	k.AwaitStatus(sync, "Synced", 1, 1, 0)
}

func TestACopyThatArgoCDHasWrittenOverBecomesTheApplications(t *testing.T) {
	k, app, sync := previewWithCopy(t, "overwritten", "token=one", "")
	secret := k.AwaitData("overwritten", "overwritten", "token=one")
	uid := secret.UID
	// The sync comes before the status that names the Secret.
	k.Must(k.Client.Patch(k.Ctx, secret, client.RawPatch(types.MergePatchType, []byte(`{"stringData": {"password": "theirs"}}`)), kit.ArgoCDManager))
	k.Deployed(app, secret)

	secret = k.AwaitData("overwritten", "overwritten", "password=theirs")
	k.Expect(secret.UID).To(Equal(uid))
	k.Expect(secret.Labels).To(BeEmpty())
	k.Expect(secret.Annotations).To(BeEmpty())
	k.Expect(secret.OwnerReferences).To(BeEmpty())
	awaitFailure(k, sync, "Conflict")
}

// checkBackOff allows four writes, and a delete and a create more for each later try whose time
// has come. A fixed count would fail on a machine that is slow enough to reach those tries.
func checkBackOff(writes []time.Time) error {
	elapsed, allowed := writes[len(writes)-1].Sub(writes[0]), 4
	for _, try := range []time.Duration{8 * time.Second, 26 * time.Second, 80 * time.Second} {
		if elapsed >= try {
			allowed += 2
		}
	}
	if len(writes) > allowed {
		return fmt.Errorf("%d writes in %s, want at most %d", len(writes), elapsed, allowed)
	}
	return nil
}

func TestACopyThatAdmissionAltersIsNotCurrent(t *testing.T) {
	t.Parallel()
	for name, patch := range map[string]string{
		"altered-value":     `[{"op": "add", "path": "/data/token", "value": "b3RoZXI="}]`,
		"altered-immutable": `[{"op": "add", "path": "/data/token", "value": "b3RoZXI="}, {"op": "add", "path": "/immutable", "value": true}]`,
		"altered-labels":    `[{"op": "add", "path": "/metadata/labels", "value": {"rewritten": "true"}}]`,
	} {
		t.Run(name, func(t *testing.T) {
			k := arrange(t, name)
			source, target := k.Secret(name+"-src", name, "token=one"), name+"-a"
			webhook := k.Webhook(target, "CREATE, UPDATE", "secrets", patch)
			isAltered := func() (bool, error) {
				probe := kit.SecretNamed(target, "probe")
				probe.StringData = kit.Pairs("token=one")
				err := k.Client.Create(k.Ctx, probe, client.DryRunAll)
				return string(probe.Data["token"]) != "one" || len(probe.Labels) > 0, err
			}
			k.Eventually(isAltered).Should(BeTrue())

			sync := k.Sync(name, from(name))
			awaitFailure(k, sync, "Altered")
			k.AwaitStatus(sync, "CopiesFailed", 2, 1, 1)
			// Each change of the Namespace makes a pass, which is no reason to write again.
			for i := range 10 {
				k.Patch(kit.NamespaceNamed(target), fmt.Sprintf("metadata: {labels: {pass: p%d}}", i))
			}
			k.Consistently(func() error { return checkBackOff(secretWrites(k, target, name)) }, 3*time.Second, time.Second).Should(Succeed())

			k.Delete(webhook)
			k.Eventually(isAltered).Should(BeFalse())
			// Berth may be in the middle of replacing the immutable one.
			k.Must(client.IgnoreNotFound(k.Client.Delete(k.Ctx, kit.SecretNamed(target, name))))
			k.AwaitData(target, name, "token=one")
			k.Rotate(source, "token=two")
			k.AwaitData(target, name, "token=two")
			k.AwaitStatus(sync, "Synced", 2, 2, 0)
		})
	}
}

func TestWhatAdmissionOnlyAddsToACopyIsNoAlteration(t *testing.T) {
	k := arrange(t, "stamped")
	k.Secret("stamped-src", "stamped", "token=one")
	k.Webhook("stamped-a", "CREATE, UPDATE", "secrets", `[{"op": "add", "path": "/metadata/labels/stamped", "value": "true"}]`)
	k.Eventually(func() (*corev1.Secret, error) {
		probe := kit.SecretNamed("stamped-a", "probe")
		probe.Labels = kit.Pairs("a=b")
		return probe, k.Client.Create(k.Ctx, probe, client.DryRunAll)
	}).Should(HaveField("Labels", HaveKey("stamped")))

	k.AwaitStatus(k.Sync("stamped", from("stamped")), "Synced", 2, 2, 0)
	k.Expect(k.AwaitData("stamped-a", "stamped", "token=one").Labels).To(HaveKey("stamped"))
	k.Expect(secretWrites(k, "stamped-a", "stamped")).To(HaveLen(1))
}
