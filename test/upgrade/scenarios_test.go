package upgrade_test

import (
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/test/kit"
)

// scenario is something that a release leaves in a cluster. Its objects have names of their own.
type scenario struct {
	name string
	// prepare runs under the release, and the check that it returns under this checkout.
	prepare func(k *kit.Kit, old version) check
}

// check is given a controller that has settled since the upgrade.
type check func(k *kit.Kit, current version, controller *kit.Controller)

var (
	keptByASet = scenario{"WhatASetKeptStaysDespiteForce", func(k *kit.Kit, _ version) check {
		set := k.Set("keeping", "metadata: {annotations: {berth.dev/on-delete: keep}}")
		k.Close(k.Preview("kept-by-set", kit.OwnedBy(set)))
		return func(k *kit.Kit, _ version, controller *kit.Controller) {
			k.Patch(set, "metadata: {annotations: {berth.dev/on-delete: force}}")
			expectKeptForGood(k, controller, "kept-by-set")
		}
	}}
	keptByItself      = scenario{"WhatWasKeptStaysOnceItsKeepIsWithdrawn", prepareKept}
	sleepingPreview   = scenario{"ASleepingPreviewStaysAsleepUntilItIsWoken", prepareSleeper}
	generatedPassword = scenario{"AGeneratedPasswordStays", preparePassword}
	brakedSet         = scenario{"ABrakeHoldsUntilItsDeadline", prepareBrake}
	otherCluster      = scenario{"AnotherClusterIsServedAsBefore", prepareOtherCluster}
	narrowProject     = scenario{"ANarrowProjectKeepsItsCopyAndGetsNoNewValues", prepareNarrowProject}
)

// prepareKept has one namespace kept by `berth keep`, and one by a marked object.
func prepareKept(k *kit.Kit, old version) check {
	set := k.Set("marking", "")
	keepBoth := func(k *kit.Kit, v version, byCommand, byMark string) {
		app := k.Preview(byCommand)
		v.report(k, "keep", byCommand)
		k.Close(app)
		app = k.Preview(byMark, kit.OwnedBy(set))
		k.Deployed(app, k.ConfigMap(byMark, "state", "helm.sh/resource-policy: keep"))
		k.Close(app)
		k.ExpectKept(byCommand)
		k.ExpectKept(byMark)
	}
	keepBoth(k, old, "kept-by-command", "kept-by-mark")

	return func(k *kit.Kit, current version, controller *kit.Controller) {
		// This checkout's own keeps end, which shows that the controller has seen both changes.
		keepBoth(k, current, "control-by-command", "control-by-mark")
		current.report(k, "keep", "kept-by-command", "--undo")
		current.report(k, "keep", "control-by-command", "--undo")
		k.Patch(set, "metadata: {annotations: {berth.dev/on-delete: force}}")
		k.Eventually(k.Live).WithArguments("control-by-command").Should(BeFalse())
		k.Eventually(k.Live).WithArguments("control-by-mark").Should(BeFalse())
		expectKeptForGood(k, controller, "kept-by-command", "kept-by-mark")
	}
}

func expectKeptForGood(k *kit.Kit, controller *kit.Controller, namespaces ...string) {
	k.T.Helper()
	k.Settle(controller)
	for _, namespace := range namespaces {
		k.ExpectKept(namespace)
		k.Expect(k.Record(namespace)).To(And(HaveField("Owned", BeFalse()), HaveField("Pending", BeNil())), namespace)
	}
}

func prepareSleeper(k *kit.Kit, _ version) check {
	const name = "asleep"
	app := k.Preview(name)
	k.Deployment(name, "web", 1)
	k.Patch(app, "metadata: {annotations: {berth.dev/sleep-after: 1s}}")
	k.Eventually(k.SleepPhase).WithArguments(name).Should(Equal(record.Asleep))
	sleep, quota := k.Record(name).Sleep, kit.SleepQuota(name)
	k.Expect(k.Exists(quota)).To(BeTrue())

	return func(k *kit.Kit, current version, controller *kit.Controller) {
		k.Expect(k.Record(name).Sleep).To(Equal(sleep))
		k.Expect(k.Times("delete resourcequotas " + name + "/" + quota.Name)).To(BeEmpty())
		k.Expect(k.PodNames(name)).To(BeEmpty())
		k.Expect(k.Scrape(controller).Sum("berth_sleep_freed_cpu_cores")).To(Equal(0.25))

		current.report(k, "wake", name)
		k.AwaitGone(quota)
		k.Eventually(k.PodNames).WithArguments(name).Should(HaveLen(1))
	}
}

func preparePassword(k *kit.Kit, _ version) check {
	const name = "with-password"
	template := k.Apply(`{apiVersion: berth.dev/v1alpha1, kind: NamespaceTemplate, metadata: {name: database}, spec: {
  targetApplications: {selector: {matchLabels: {needs: database}}}, generatedSecrets: [{name: database, keys: [password]}]}}`)
	k.Preview(name, kit.Labelled("needs=database"))
	k.Eventually(k.Data).WithArguments(name, "database").Should(HaveKeyWithValue("password", Not(BeEmpty())))
	password := k.Data(name, "database")["password"]

	return func(k *kit.Kit, _ version, _ *kit.Controller) {
		k.ExpectData(name, "database", "password="+password)
		// A further key shows that the Secret still counts as Berth's own.
		k.Patch(template, "spec: {generatedSecrets: [{name: database, keys: [password, salt]}]}")
		k.Eventually(k.Data).WithArguments(name, "database").Should(And(HaveKey("salt"), HaveKeyWithValue("password", password)))
	}
}

// prepareNarrowProject has a project that no administrator has opened to the sources without targets.
func prepareNarrowProject(k *kit.Kit, _ version) check {
	const name = "narrow"
	k.Project(name, "destinations: [{server: '*', namespace: "+name+"}]")
	app := k.Preview(name, kit.InProject(name))
	k.AwaitData(name, "token", "token=one")

	return func(k *kit.Kit, current version, _ *kit.Controller) {
		k.AwaitEvent(app, "Warning NotSeeded", "secret/berth-system/token")
		k.Expect(string(current.report(k, "plan"))).To(And(ContainSubstring("no administrator has opened"), ContainSubstring("targetApplications is empty")))
		k.ExpectData(name, "token", "token=one")
		// This SecretSync's targetApplications is {}, which still means every Application.
		k.Expect(k.Data(name, "registry")).To(ContainElement(ContainSubstring("three.example.com")))
	}
}

// prepareBrake empties a set. Its namespaces hold no volume, so only the stored deadline makes them wait.
func prepareBrake(k *kit.Kit, _ version) check {
	set := k.Set("braked", "")
	var apps []*argocd.Application
	for i := range 3 {
		apps = append(apps, k.Preview(fmt.Sprint("braked-", i), kit.OwnedBy(set)))
	}
	for _, app := range apps {
		k.Delete(app)
	}
	deadlines := map[string]time.Time{}
	for _, app := range apps {
		k.AwaitGone(app)
		deadlines[app.Name] = k.Record(app.Name).DeleteAt()
		k.Expect(deadlines[app.Name]).To(BeTemporally(">", time.Now().Add(50*time.Minute)))
	}

	return func(k *kit.Kit, current version, controller *kit.Controller) {
		for namespace, deadline := range deadlines {
			k.ExpectKept(namespace)
			k.Expect(k.Record(namespace).DeleteAt()).To(BeTemporally("==", deadline))
			k.Expect(string(current.report(k, "explain", namespace))).To(ContainSubstring(`"deadline": %q`, deadline.Format(time.RFC3339)))
		}
		k.Expect(k.Scrape(controller).Sum("berth_braked_namespaces")).To(BeEquivalentTo(len(deadlines)))

		k.AwaitEvent(k.Preview(apps[0].Name, kit.OwnedBy(set)), "Normal DeletionCancelled")
	}
}

func prepareOtherCluster(k *kit.Kit, old version) check {
	const name = "remote"
	east := startCluster(k.T, func(east *kit.Kit) { old.installSpoke(east) }, "namespace", "serviceaccount", "clusterrole-aggregation")
	account, err := east.ServiceAccount(k.Ctx, "berth-system", "berth-hub")
	k.Must(err)
	_, err = k.Register(k.Ctx, account.Registration(spokeName))
	k.Must(err)
	source := k.Shared("for-east", "berth.dev/clusters="+spokeName, "berth.dev/namespaces="+name)
	app := k.App(name, kit.OnCluster("", spokeName))
	east.AwaitClaim(app)
	stored, installation := east.AwaitData(name, source.Name, "token=one"), east.Record(name).Installation

	return func(k *kit.Kit, current version, _ *kit.Controller) {
		east := east.For(k.T)
		current.installSpoke(east)
		var secrets corev1.SecretList
		k.Must(east.Client.List(k.Ctx, &secrets))
		k.Expect(secrets.Items).To(ConsistOf(HaveField("ResourceVersion", stored.ResourceVersion)), "the upgrade has written a Secret there")

		k.Rotate(source, "token=two")
		east.AwaitData(name, source.Name, "token=two")
		// The policies that only the release installed are still there, and let the new record in.
		k.Patch(app, "metadata: {annotations: {berth.dev/on-delete: force}}")
		k.Eventually(func() string { return east.FetchNamespace(name).Annotations["berth.dev/record"] }).
			Should(And(ContainSubstring(`"version":4`), ContainSubstring(`"installation":%q`, installation)))
		k.Close(app)
		east.ExpectNoNamespace(name)
	}
}
