package planners_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
)

// draining is a namespace whose quota is enforced, and whose Pods are yet to be deleted.
func draining(t reporter) *world {
	t.Helper()
	w, _ := sleepy(t, sleepAfter, "1h")
	w.now = w.now.Add(2 * time.Hour)
	w.run(2)
	return w
}

func podOf(kind, name string) *sleep.ServingPod {
	owner := record.Owner{APIVersion: "apps/v1", Kind: kind, Name: name[:strings.LastIndex(name, "-")]}
	return &sleep.ServingPod{Name: name, UID: types.UID(name), Controller: owner}
}

func (w *world) drainStep(pods []*sleep.ServingPod) sleep.Plan {
	in := w.input().ForSleep()
	in.Running = &sleep.Running{Pods: pods}
	return sleep.Decide(in)
}

func TestAStatefulSetStopsFromItsHighestPodDownEachOnceTheLastHasGone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, size := draining(t), rapid.IntRange(1, 12).Draw(t, "size")
		pods := []*sleep.ServingPod{podOf("ReplicaSet", "web-a"), podOf("ReplicaSet", "web-b")}
		var want, deleted []string
		for i := size - 1; i >= 0; i-- {
			want = append(want, fmt.Sprint("db-1-", i))
			pods = append(pods, podOf("StatefulSet", want[len(want)-1]))
		}
		for pods = rapid.Permutation(pods).Draw(t, "order"); len(pods) > 0; {
			for _, action := range w.drainStep(pods).Actions {
				if action.Pod == nil || action.Pod.IsTerminating {
					t.Fatalf("with Pods left it would %s %s", action.Verb, action.Object.Name)
				}
				action.Pod.IsTerminating = true
				if action.Pod.Controller.Kind == "StatefulSet" {
					deleted = append(deleted, action.Pod.Name)
				}
			}
			going := slices.DeleteFunc(slices.Clone(pods), func(pod *sleep.ServingPod) bool { return !pod.IsTerminating })
			members := slices.DeleteFunc(slices.Clone(going), func(pod *sleep.ServingPod) bool { return pod.Controller.Kind != "StatefulSet" })
			if len(members) > 1 {
				t.Fatalf("%d Pods of the StatefulSet stop at once", len(members))
			}
			gone := rapid.SampledFrom(going).Draw(t, "gone")
			pods = slices.DeleteFunc(pods, func(pod *sleep.ServingPod) bool { return pod == gone })
		}
		if !slices.Equal(deleted, want) {
			t.Fatalf("it deleted %q, want %q", deleted, want)
		}
	})
}

func TestAPodThatDoesNotGoKeepsItFromCountingAsAsleepAndIsNamed(t *testing.T) {
	g, w := NewWithT(t), draining(t)
	pods := []*sleep.ServingPod{podOf("StatefulSet", "rabbit-0"), podOf("StatefulSet", "rabbit-1")}
	pods[1].IsTerminating = true
	g.Expect(w.drainStep(pods).Warnings).To(BeEmpty())

	w.now = w.now.Add(time.Hour)
	step := w.drainStep(pods)
	g.Expect(step.Actions).To(BeEmpty())
	g.Expect(step.Warnings).To(ConsistOf(HaveField("Note", ContainSubstring("is not asleep, since Pod rabbit-1 has not gone"))))
	g.Expect(step.Requeue.At).To(Equal(w.now.Add(time.Minute)))
	g.Expect(w.record().IsAsleep()).To(BeFalse())
}

func TestInDoubtAWorkloadIsExemptFromSleep(t *testing.T) {
	for entry, want := range map[[2]string]bool{
		{sleepAfter, "never"}: true, {sleepAfter, " Never "}: true, {sleepAfter, "nevr"}: true, {"berth.io/sleep_after", "never"}: true,
		{sleepAfter, "8h"}: false, {"example.com/sleep-after", "never"}: false,
	} {
		entries := map[string]string{entry[0]: entry[1]}
		for _, object := range []*metav1.ObjectMeta{{Annotations: entries}, {Labels: entries}} {
			if sleep.IsExempt(object) != want {
				t.Errorf("%v is exempt: %t", entries, !want)
			}
		}
	}
}

func TestAPreviewWhoseClusterIsNoLongerServedIsToldHowToWake(t *testing.T) {
	for _, leave := range []func(*world, *plan.Application){
		func(w *world, _ *plan.Application) {
			w.cluster.Outage = &plan.Outage{Kind: plan.Unregistered, Since: w.now}
		},
		func(w *world, app *plan.Application) { w.ns, app.Spec.Destination.Server = nil, farServer },
	} {
		w, app := asleep(t)
		leave(w, app)
		w.settle()
		w.wantEvent("web", v1alpha1.ReasonCannotSleep, "kubectl --namespace preview delete resourcequota berth-sleep")
	}
}

func TestACustomOwnerIsRememberedUntilTheWakeEnds(t *testing.T) {
	g := NewWithT(t)
	w, _ := asleep(t)
	r := w.record()
	r.Sleep.Owners = []record.Owner{{APIVersion: "example.com/v1", Kind: "Widget", Name: "widget"}}
	w.store(r)
	w.quota = nil
	w.settle()
	g.Expect(w.record().Sleep.Owners).To(HaveLen(1))

	w.now = w.now.Add(3 * time.Second)
	in := w.input().ForSleep()
	w.readWorkloads(&in.Workloads)
	step := sleep.Decide(in)
	g.Expect(step.IsRecordLast).To(BeTrue())
	g.Expect(step.Actions[0].Object.Name).To(Equal("widget"))
}
