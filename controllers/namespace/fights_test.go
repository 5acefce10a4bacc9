package namespace

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/rule"
)

// repair is an update of a copy, and the Input that it was planned from.
func repair() (*plan.Input, plan.Action) {
	const id = "secretsync/pull"
	in := &plan.Input{Name: "preview", Namespace: &plan.Namespace{UID: "preview"}, Rules: &rule.Snapshot{Rules: []*rule.Rule{{ID: id}}}}
	return in, plan.Action{
		Verb: plan.UpdateCopy, Object: corev1.ObjectReference{Kind: "Secret", Name: "pull"}, Reason: "its labels differ",
		Copy: &seed.Object{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.AnnotationRule: id}}},
	}
}

// writeWhenAllowed waits as the controller would, makes the write, and returns how long it waited.
func writeWhenAllowed(f *fights, in *plan.Input, action plan.Action) time.Duration {
	var waited time.Duration
	if until, _ := f.delay(in, action); !until.IsZero() {
		waited = time.Until(until)
		time.Sleep(waited)
	}
	f.recordWrite(in, action, false)
	return waited
}

func TestAFightIsSpacedOutFromTheThirdUndoToFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var f fights
		in, action := repair()
		f.recordWrite(in, action, false)
		var seconds []float64
		for range 9 {
			seconds = append(seconds, writeWhenAllowed(&f, in, action).Seconds())
		}
		g.Expect(seconds).To(Equal([]float64{0, 0, 2, 6, 18, 54, 162, 300, 300}))

		time.Sleep(fightMemory + time.Second)
		g.Expect(writeWhenAllowed(&f, in, action)).To(BeZero(), "a single edit after the fight")
	})
}

func TestARotationAndANewNamespaceAreNoPartOfAFight(t *testing.T) {
	for name, change := range map[string]func(*plan.Input){
		"a rotation":      func(in *plan.Input) { in.Rules.Rules[0].Revision++ },
		"a new namespace": func(in *plan.Input) { in.Namespace.UID = "new" },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var f fights
				in, action := repair()
				for range 6 {
					writeWhenAllowed(&f, in, action)
				}
				change(in)
				NewWithT(t).Expect(writeWhenAllowed(&f, in, action)).To(BeZero())
			})
		})
	}
}

func TestAServiceAccountThatIsMadeAnewIsAttachedAtOnceEachTime(t *testing.T) {
	var f fights
	in, _ := repair()
	for _, uid := range []types.UID{"a", "b", "c", "d", "e"} {
		attach := plan.Action{Verb: plan.SetPullSecrets, Account: &seed.Account{UID: uid, Added: []string{"pull"}}}
		NewWithT(t).Expect(writeWhenAllowed(&f, in, attach)).To(BeZero())
	}
}

func TestAnAlteredCopyIsNotWrittenAgainAtOnceUnlessItIsMissing(t *testing.T) {
	g := NewWithT(t)
	var f fights
	in, action := repair()
	f.recordWrite(in, action, true)
	_, reason := f.delay(in, action)
	g.Expect(reason).To(Equal(v1alpha1.ReasonAltered))

	action.Verb = plan.CreateCopy
	until, _ := f.delay(in, action)
	g.Expect(until).To(BeZero())
}

func TestFinalizerTriesAreForgottenSoonUnlessBerthHasGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var tries finalizerTries
		add := plan.Action{Verb: plan.AddFinalizer, Application: &argocd.Application{ObjectMeta: metav1.ObjectMeta{UID: "web"}}}
		tries.count(add)
		time.Sleep(time.Hour)
		g.Expect(tries.of("web")).To(BeZero())

		for range plan.MaxFinalizerTries {
			tries.count(add)
		}
		time.Sleep(24 * time.Hour)
		g.Expect(tries.of("web")).To(Equal(plan.FinalizerTries{Adds: plan.MaxFinalizerTries}))
	})
}
