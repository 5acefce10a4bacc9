package planners_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
)

const (
	sleepAfter = v1alpha1.AnnotationSleepAfter
	awakeHours = v1alpha1.AnnotationAwakeHours
	awakeUntil = v1alpha1.AnnotationAwakeUntil
)

func (w *world) readWorkloads(in *sleep.Workloads) {
	web := record.Owner{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web"}
	in.Running, in.BackedOff = &sleep.Running{}, &sleep.BackedOffWorkloads{}
	in.Exposed = &sleep.Exposed{}
	in.Exposed.Add(service("web", ""), true)
	for i := range w.pods {
		name := fmt.Sprint("web-", i)
		in.Running.Pods = append(in.Running.Pods, &sleep.ServingPod{Name: name, UID: types.UID(name), Controller: web, Requests: record.Requests{Pods: 1, MilliCPU: 250}})
	}
	if w.pods < w.replicas {
		in.BackedOff.Workloads = []record.Owner{web}
	}
}

// sleepy is a preview with two Pods and annotations, as pairs of a key and a value. It is Sunday, 10:00 UTC.
func sleepy(t reporter, annotations ...string) (*world, *plan.Application) {
	t.Helper()
	w := newWorld(t)
	w.replicas, w.pods = 2, 2
	app := w.generated("web")
	for pair := range slices.Chunk(annotations, 2) {
		app.AppSet.Annotations[pair[0]] = pair[1]
	}
	w.finishSync(app, automated, "one")
	w.settle()
	return w, app
}

func asleep(t reporter) (*world, *plan.Application) {
	t.Helper()
	w, app := sleepy(t, sleepAfter, "8h")
	w.wait(9 * time.Hour)
	w.wantAsleep(true)
	return w, app
}

var automated, byPerson = argocd.Initiator{Automated: true}, argocd.Initiator{Username: "developer"}

func (w *world) startSync(app *plan.Application, by argocd.Initiator, revision argocd.Fingerprint) {
	app.Operation = &argocd.Operation{InitiatedBy: by, Sync: argocd.Revisions{Revision: revision}}
	app.Status.OperationState = argocd.OperationState{}
}

func (w *world) runSync(app *plan.Application, by argocd.Initiator, revision argocd.Fingerprint) {
	w.startSync(app, by, revision)
	app.Status.OperationState = argocd.OperationState{Phase: "Running", StartedAt: new(w.stamp()), Operation: app.Operation, SyncResult: app.Operation.Sync}
}

func (w *world) finishSync(app *plan.Application, by argocd.Initiator, revision argocd.Fingerprint) {
	w.runSync(app, by, revision)
	app.Operation, app.Status.OperationState.Phase = nil, "Succeeded"
}

func (w *world) wantAsleep(want bool) {
	w.t.Helper()
	pods := w.replicas
	if want {
		pods = 0
	}
	if w.record().IsAsleep() != want || (w.quota != nil) != want || w.pods != pods {
		w.t.Fatalf("at %s it has the quota %v, %d Pods and the status %+v; want asleep: %t", w.now.UTC(), w.quota, w.pods, w.last.Sleep, want)
	}
}

func TestAnIdleNamespaceSleepsAndThenGetsNoWrites(t *testing.T) {
	w, _ := sleepy(t, sleepAfter, "8 Hours")
	if due := w.record().Sleep.ActiveAt.Add(8 * time.Hour); !w.last.Requeue.At.Equal(due) || !w.last.Sleep.Next.Equal(due) || !w.last.deadline.IsZero() {
		t.Fatalf("the Plan is %+v, want only a revisit at %s", w.last, due)
	}
	w.wait(8*time.Hour - time.Second)
	w.wantWrites()
	w.restart()
	w.wait(2 * time.Second)
	w.wantWrites(sleep.CreateQuota, plan.WriteRecord, sleep.DeletePod, sleep.DeletePod, plan.WriteRecord, lifecycle.WriteStatus)
	w.wantEvent("web", v1alpha1.ReasonSleeping, "That frees 2 Pods and 500m CPU.")
	w.restart()
	w.wait(1000 * time.Hour)
	w.wantWrites()
	w.wantSecrets("pull")
}

var activities = map[string]func(*world, *plan.Application){
	"a push":                         func(w *world, app *plan.Application) { w.finishSync(app, automated, "two") },
	"a push that changes the source": func(_ *world, app *plan.Application) { app.Spec.Source = "other" },
	"a sync by hand":                 func(w *world, app *plan.Application) { w.finishSync(app, byPerson, "one") },
	"a sync by kubectl":              func(w *world, app *plan.Application) { w.finishSync(app, argocd.Initiator{}, "one") },
	"berth wake": func(w *world, _ *plan.Application) {
		w.ns.Annotations[awakeUntil] = w.now.Add(time.Minute).Format(time.RFC3339)
	},
	"deleting the quota": func(w *world, _ *plan.Application) { w.quota = nil },
	"raising the quota":  func(w *world, _ *plan.Application) { w.quota.AllowsPods = true },
	"a new claim":        func(w *world, app *plan.Application) { w.generated("api").AppSet = app.AppSet },
}

func TestEachActivityWakesItForAWholeIdleTimeWhereverACrashFalls(t *testing.T) {
	for name, act := range activities {
		t.Run(name, func(t *testing.T) {
			for crashAt := range 7 {
				w, app := asleep(t)
				act(w, app)
				w.run(crashAt)
				w.restart()
				w.settle()
				w.wantAsleep(false)
				w.wantEvent("web", v1alpha1.ReasonWoken, "is awake")
				w.wait(8*time.Hour - time.Second)
				w.wantAsleep(false)
				w.now = w.now.Add(2 * time.Second)
				w.run(crashAt)
				w.restart()
				w.settle()
				w.wantAsleep(true)
				if freed := w.record().Sleep.Freed; freed.Pods != 2 {
					t.Fatalf("after a crash at write %d it has freed %+v", crashAt, freed)
				}
			}
		})
	}
}

func TestTheRequestForASyncWakesItWithNoRateLimit(t *testing.T) {
	for by, revision := range map[argocd.Initiator]argocd.Fingerprint{automated: "two", byPerson: "HEAD"} {
		w, app := asleep(t)
		w.startSync(app, by, revision)
		if step := sleep.Decide(w.input().ForSleep()); step.IsRateLimited || step.Actions[0].Verb != sleep.DeleteQuota {
			t.Fatalf("the Plan is %+v, want the quota deleted at once", step)
		}
		w.settle()
		w.wantAsleep(false)
		w.wait(100 * time.Hour)
		w.wantAsleep(false)
	}
}

func TestASyncThatNeverEndsHoldsSleepOffOnlyForTheTeardownTimeout(t *testing.T) {
	for by, revision := range map[argocd.Initiator]argocd.Fingerprint{automated: "two", byPerson: "one"} {
		w, app := sleepy(t, sleepAfter, "1m")
		w.runSync(app, by, revision)
		w.settle()
		w.wait(w.policy.TeardownTimeout - time.Second)
		w.wantAsleep(false)
		w.wait(2 * time.Second)
		w.wantAsleep(true)
		w.wait(time.Hour)
		w.wantWrites()
	}
}

func TestSelfHealIsNoActivityButOneThatWaitsGetsItsPods(t *testing.T) {
	w, app := asleep(t)
	for _, step := range []func(*plan.Application, argocd.Initiator, argocd.Fingerprint){w.startSync, w.runSync, w.finishSync, w.runSync} {
		step(app, automated, "one")
		w.settle()
		w.wantWrites()
	}
	w.wait(31 * time.Second)
	w.wantAsleep(false)
	w.finishSync(app, automated, "one")
	w.wait(3 * time.Second)
	w.wantAsleep(true)
}

func TestItSleepsOutsideItsHoursAnHourAfterTheLastActivity(t *testing.T) {
	w, app := sleepy(t, awakeHours, "mon-fri 8:00-19:00")
	at := func(day, hour, minute int, want bool) {
		t.Helper()
		w.now = time.Date(2026, 3, day, hour, minute, 0, 0, time.UTC)
		w.settle()
		w.wantAsleep(want)
	}
	at(1, 10, 59, false)
	at(1, 11, 1, true)
	at(2, 7, 59, true)
	at(2, 8, 0, false)
	at(2, 18, 59, false)
	at(2, 19, 0, true)
	w.finishSync(app, automated, "two")
	at(3, 18, 30, false)
	at(3, 19, 29, false)
	at(3, 19, 30, true)

	app.Annotations[sleepAfter] = "2h"
	at(4, 8, 0, false)
	at(4, 10, 0, true)
	at(5, 8, 0, false)
}

func TestWhatAClockStartsIsRateLimited(t *testing.T) {
	w, _ := sleepy(t, awakeHours, "mon")
	for _, first := range []plan.Verb{sleep.CreateQuota, sleep.DeleteQuota} {
		w.now = w.now.Add(12 * time.Hour)
		in := w.input().ForSleep()
		w.readWorkloads(&in.Workloads)
		if step := sleep.Decide(in); !step.IsRateLimited || step.Actions[0].Verb != first {
			t.Fatalf("the Plan is %+v, want it to %s within the rate limit", step, first)
		}
		w.settle()
		w.wantAsleep(first == sleep.CreateQuota)
	}
}

func TestWhatRulesOutSleepAlsoWakesIt(t *testing.T) {
	for reason, change := range map[string]func(*world, *plan.Application){
		"argocd/api shares it":   func(w *world, _ *plan.Application) { w.app("api") },
		"argocd/api uses it too": func(w *world, _ *plan.Application) { w.unmanaged("api") },
		"argocd/far uses it too": func(w *world, _ *plan.Application) {
			far := w.unmanaged("far")
			far.Spec.Destination.Namespace = "other"
			w.deploy(far, "x")
		},
		"Berth does not own it": func(w *world, _ *plan.Application) { r := *w.record(); r.Owned = false; w.store(&r) },
		"it is protected":       func(w *world, _ *plan.Application) { w.ns.Labels[v1alpha1.SwitchProtected] = "true" },
		"RollingSync":           func(_ *world, app *plan.Application) { app.AppSet.Spec.Strategy.Type = "RollingSync" },
		"is being deleted":      func(w *world, app *plan.Application) { w.startDeleting(app) },
		"a sleep setting of":    func(_ *world, app *plan.Application) { app.Annotations[awakeHours] = "office" },
		"awake-until cannot be": func(w *world, _ *plan.Application) { w.ns.Annotations[awakeUntil] = "noon" },
	} {
		t.Run(reason, func(t *testing.T) {
			w, app := asleep(t)
			change(w, app)
			w.settle()
			w.wantAsleep(false)
			w.wait(100 * time.Hour)
			w.wantAsleep(false)
			if !strings.Contains(w.last.Sleep.Reason, reason) {
				t.Errorf("the reason is %q", w.last.Sleep.Reason)
			}
		})
	}
}

func TestANamespaceThatNoClaimAsksToSleepWakesAndForgetsItsIdleTime(t *testing.T) {
	for name, change := range map[string]func(*world, *plan.Application){
		"never":       func(_ *world, app *plan.Application) { app.Annotations[sleepAfter] = " Never" },
		"unannotated": func(_ *world, app *plan.Application) { clear(app.AppSet.Annotations) },
		"opted out":   func(_ *world, app *plan.Application) { app.Labels[v1alpha1.LabelManaged] = "false" },
		"kept":        func(w *world, app *plan.Application) { w.ns.Annotations[onDelete] = "keep"; w.remove(app) },
		"vanished":    (*world).vanish,
	} {
		t.Run(name, func(t *testing.T) {
			w, app := asleep(t)
			change(w, app)
			w.settle()
			w.wantAsleep(false)
			w.wait(3 * time.Second)
			if state := w.record().Sleep; state != nil {
				t.Errorf("the record still has %+v", state)
			}
		})
	}
}

func TestAnUnreadableSleepSettingWarnsAndKeepsNoNamespace(t *testing.T) {
	for _, value := range []string{"8", "0", ""} {
		w, app := sleepy(t, sleepAfter, value)
		w.wait(100 * time.Hour)
		w.wantAsleep(false)
		w.wantEvent("web", v1alpha1.ReasonInvalidValue, "The namespace stays awake")
		w.remove(app)
		w.settle()
		w.wantState(gone)
	}
}

func TestItStaysAsleepWhileArgoCDCannotBeRead(t *testing.T) {
	w, _ := asleep(t)
	w.argo.Readable = false
	w.wait(time.Hour)
	w.wantWrites()
	activities["berth wake"](w, nil)
	w.settle()
	w.wantAsleep(false)
}

func TestAQuotaThatIsNotThisBerthsIsLeftAlone(t *testing.T) {
	for _, quota := range []sleep.Quota{{AllowsPods: true}, {IsBerths: true, Installation: "another"}} {
		w, _ := sleepy(t, sleepAfter, "1h")
		w.quota = &quota
		w.wait(2 * time.Hour)
		w.wantWrites()
		w.wantEvent("web", v1alpha1.ReasonCannotSleep, "that is not Berth's")
	}
}

func TestNoPodIsDeletedUntilTheQuotaIsEnforced(t *testing.T) {
	w, _ := sleepy(t, sleepAfter, "1h")
	w.now = w.now.Add(2 * time.Hour)
	w.run(1)
	w.quota.Enforced = false
	w.settle()
	w.wantWrites(plan.WriteRecord)
	w.wait(3 * time.Minute)
	w.wantEvent("web", v1alpha1.ReasonCannotSleep, "resourcequota controller")
}

func TestItIsAsleepExactlyWhenItHasBeenIdleForLongEnough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, app := sleepy(t, sleepAfter, "90m")
		idle := time.Duration(0)
		for i := range 12 {
			pause := rapid.SampledFrom([]time.Duration{time.Minute, 50 * time.Minute, 3 * time.Hour}).Draw(t, "pause")
			w.now, idle = w.now.Add(pause), idle+pause
			revision := app.Status.OperationState.SyncResult.Revision
			switch rapid.IntRange(0, 4).Draw(t, "event") {
			case 0:
				w.finishSync(app, automated, argocd.Fingerprint(fmt.Sprint(i)))
				idle = 0
			case 1:
				w.finishSync(app, byPerson, revision)
				idle = 0
			case 2:
				w.finishSync(app, automated, revision)
			}
			w.run(rapid.IntRange(0, 6).Draw(t, "writes before a crash"))
			w.restart()
			w.settle()
			w.wantAsleep(idle > 90*time.Minute)
		}
	})
}

func TestRequestsThatPodsDoNotMakeAreLeftOutOfTheirDescription(t *testing.T) {
	for want, requests := range map[string]record.Requests{
		"1 Pod":                                 {Pods: 1},
		"2 Pods and 500m CPU":                   {Pods: 2, MilliCPU: 500},
		"2 Pods and 64Mi of memory":             {Pods: 2, MemoryBytes: 64 << 20},
		"3 Pods, 750m CPU and 1536Mi of memory": {Pods: 3, MilliCPU: 750, MemoryBytes: 1536 << 20},
	} {
		if got := sleep.DescribeRequests(requests); got != want {
			t.Errorf("%+v is described as %q, want %q", requests, got, want)
		}
	}
}
