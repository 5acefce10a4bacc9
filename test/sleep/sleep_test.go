package sleep_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

func TestEachWayToWakeBringsThePodsBack(t *testing.T) {
	t.Parallel()
	for name, wake := range map[string]func(*kit.Kit, *argocd.Application){
		"pushed": func(k *kit.Kit, app *argocd.Application) {
			k.Patch(app, "operation: {initiatedBy: {automated: true}, sync: {revision: two}}")
		},
		"new-source": func(k *kit.Kit, app *argocd.Application) {
			k.Patch(app, "spec: {source: {repoURL: x, targetRevision: two}}")
		},
		"synced":       func(k *kit.Kit, app *argocd.Application) { k.Patch(app, syncedAs("{username: developer}", "one")) },
		"by-kubectl":   func(k *kit.Kit, app *argocd.Application) { k.Delete(kit.SleepQuota(app.Name)) },
		"opted-out":    func(k *kit.Kit, app *argocd.Application) { k.Patch(app, "metadata: {labels: null}") },
		"being-closed": func(k *kit.Kit, app *argocd.Application) { k.Delete(app) },
		"by-command": func(k *kit.Kit, app *argocd.Application) {
			k.Expect(output(k, "wake", "Namespace/"+app.Name, "--for", "3 days")).To(HavePrefix("Berth wakes namespace by-command"))
			k.Expect(output(k, "wake", app.Name)).To(ContainSubstring(k.FetchNamespace(app.Name).Annotations["berth.dev/awake-until"]))
			k.Expect(time.Parse(time.RFC3339, k.FetchNamespace(app.Name).Annotations["berth.dev/awake-until"])).To(BeTemporally(">", time.Now().Add(71*time.Hour)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := arrange(t)
			app := running(k, name, kit.Finalized("post-delete-finalizer.argocd.argoproj.io"))
			putToSleep(k, name)
			k.Expect(k.PodNames(name)).To(BeEmpty())
			k.AwaitEvent(app, "Normal Sleeping", "2 Pods, 500m CPU and 128Mi of memory")

			wake(k, app)

			awaitAwake(k, name)
			k.AwaitEvent(k.FetchNamespace(name), "Normal Woken")
			k.Eventually(k.SleepPhase).WithArguments(name).Should(BeEmpty())
		})
	}
}

func TestSleepLeavesWhatNoControllerWouldBringBackAndStopsCronJobs(t *testing.T) {
	k, name := arrange(t), "mixed"
	source := k.Shared(name, "berth.dev/namespaces="+name)
	running(k, name)
	const containers = "containers: [{name: main, image: registry.example.com/web}]"
	job := k.Apply(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: mixed, name: job}, spec: {template: {spec: {restartPolicy: Never, ` + containers + `}}}}`)
	k.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {restartPolicy: Never, %s},
		metadata: {namespace: mixed, name: of-job, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: job, uid: %s, controller: true}]}}`, containers, job.GetUID()))
	k.Apply(`{apiVersion: v1, kind: Pod, metadata: {namespace: mixed, name: bare}, spec: {` + containers + `}}`)
	cronJob := k.Apply(`{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: mixed, name: report},
		spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, ` + containers + `}}}}}}`)

	putToSleep(k, name)

	k.Expect(k.PodNames(name)).To(ConsistOf("bare", "of-job"))
	quota := kit.SleepQuota(name)
	k.Exists(quota)
	k.Expect(quota.Spec.Hard).To(HaveKey(corev1.ResourceName("count/jobs.batch")))
	k.Rotate(source, "token=two")
	k.AwaitData(name, name, "token=two")

	output(k, "wake", name)
	k.Eventually(func() map[string]string { k.Exists(cronJob); return cronJob.GetAnnotations() }).Should(HaveKey("berth.dev/woken-at"))
	k.Expect(cronJob.GetGeneration()).To(BeEquivalentTo(1))
}

func TestExplainSaysWhyANamespaceNeverSleeps(t *testing.T) {
	k := arrange(t)
	app := running(k, "shared")
	putToSleep(k, "shared")
	k.Preview("neighbour", kit.Into("shared"))
	awaitAwake(k, "shared")
	k.AwaitEvent(app, "Warning CannotSleep", "argocd/neighbour shares it")
	k.Expect(output(k, "explain", "shared")).To(ContainSubstring("It never sleeps: Application argocd/neighbour shares it"))

	k.Namespace("unowned")
	k.Patch(kit.NamespaceNamed("unowned"), "metadata: {annotations: {berth.dev/record: damaged}}")
	k.Preview("unowned", kit.Annotated("berth.dev/sleep-after=1s"))
	k.Expect(output(k, "explain", "unowned")).To(ContainSubstring("It never sleeps: Berth does not own it"))

	typo := k.Preview("typo", kit.Annotated("berth.dev/awake-hours=mon-fri 8-19 Europe/Berlim"))
	k.AwaitEvent(typo, "Warning InvalidValue", `"europe/berlim" is not`, "stays awake")
}

func TestASleepingNamespaceGetsNoWritesUntilItIsReleased(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	first := k.Run()
	app := running(k, "night")
	putToSleep(k, "night")
	warned := k.Preview("warned", kit.Annotated("berth.dev/sleep-after=soon"))
	k.Eventually(k.Conditions).WithArguments(warned).Should(HaveKey("BerthWarning"))
	k.Settle(first)
	writes := k.Writes()

	k.Patch(app, "operation: {initiatedBy: {automated: true}, sync: {revision: one}}")
	k.Patch(app, "operation: null\n"+syncedAs("{automated: true}", "one"))
	k.Must(first.Stop())
	second := k.Run()
	k.Settle(second)
	// A new leader repeats the Event of a Warning that stands.
	k.Expect(k.Writes()[len(writes):]).To(HaveExactElements(HavePrefix("create events argocd/warned")))

	metrics := k.Scrape(second)
	k.Expect([]float64{metrics.Sum("berth_sleeping_namespaces"), metrics.Sum("berth_sleep_freed_cpu_cores"), metrics.Sum("berth_sleep_freed_memory_bytes")}).
		To(Equal([]float64{1, 0.5, 128 << 20}))
	status, _ := k.Command("status")
	k.Expect(status).To(And(ContainSubstring("Asleep for"), ContainSubstring("Sleep has freed 2 Pods, 500m CPU and 128Mi of memory.")))
	k.Expect(output(k, "explain", "night")).To(MatchRegexp(`It fell asleep at .*: it has had no activity for its berth.dev/sleep-after`))

	k.Must(second.Stop())
	k.Expect(output(k, "release", "--dry-run")).To(MatchRegexp(k.Qualified("night") + ` +woken \(dry run\)`))
	k.Expect(k.Exists(kit.SleepQuota("night"))).To(BeTrue())
	// The Deployment may get its Pods by itself before release looks, and then needs no annotation. This one never does.
	stalled := k.Apply(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: night, name: stalled}, spec: {selector: {matchLabels: {app: stalled}},
		template: {metadata: {labels: {app: stalled}}, spec: {priorityClassName: missing, containers: [{name: main, image: registry.example.com/web}]}}}}`)
	// With no --clusters, it has to find another cluster by itself.
	released, code := k.CommandAsTyped("release")
	k.Expect(code).To(BeZero(), released)
	awaitAwake(k, "night")
	k.Expect([]map[string]string{k.Conditions(app), k.Conditions(warned)}).To(HaveEach(BeEmpty()))
	k.Expect(k.Exists(stalled)).To(BeTrue())
	k.Expect(stalled.GetAnnotations()).To(HaveKey("berth.dev/woken-at"))
}
