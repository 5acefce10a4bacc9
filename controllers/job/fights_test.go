package job

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

// repair is an update of a copy, and the Input that it was planned from.
func repair() (*plan.Input, Request) {
	in := &plan.Input{Name: "preview", Namespace: &plan.Namespace{UID: "preview"}}
	return in, Request{Write: plan.Write{Reason: "its labels differ"}, Goal: Goal{Subject: "Secret pull", ID: "revision 1"}}
}

// writeWhenAllowed waits as the controller would, makes the write, and returns how long it waited.
func writeWhenAllowed(f *fights, in *plan.Input, request Request) time.Duration {
	var waited time.Duration
	if until, _ := f.delay(in, request); !until.IsZero() {
		waited = time.Until(until)
		time.Sleep(waited)
	}
	f.recordWrite(in, request, false)
	return waited
}

func TestAFightIsSpacedOutFromTheThirdUndoToFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var f fights
		in, request := repair()
		f.recordWrite(in, request, false)
		var seconds []float64
		for range 9 {
			seconds = append(seconds, writeWhenAllowed(&f, in, request).Seconds())
		}
		g.Expect(seconds).To(Equal([]float64{0, 0, 2, 6, 18, 54, 162, 300, 300}))

		time.Sleep(fightMemory + time.Second)
		g.Expect(writeWhenAllowed(&f, in, request)).To(BeZero(), "a single edit after the fight")
	})
}

func TestARotationAndANewNamespaceAreNoPartOfAFight(t *testing.T) {
	for name, change := range map[string]func(*plan.Input, *Request){
		"a rotation":      func(_ *plan.Input, r *Request) { r.Goal.ID = "revision 2" },
		"a new namespace": func(in *plan.Input, _ *Request) { in.Namespace.UID = "new" },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var f fights
				in, request := repair()
				for range 6 {
					writeWhenAllowed(&f, in, request)
				}
				change(in, &request)
				NewWithT(t).Expect(writeWhenAllowed(&f, in, request)).To(BeZero())
			})
		})
	}
}

func TestAnAlteredCopyIsNotWrittenAgainAtOnceUnlessItIsMissing(t *testing.T) {
	g := NewWithT(t)
	var f fights
	in, request := repair()
	f.recordWrite(in, request, true)
	_, reason := f.delay(in, request)
	g.Expect(reason).To(Equal(v1alpha1.ReasonAltered))

	request.Goal.Creates = true
	until, _ := f.delay(in, request)
	g.Expect(until).To(BeZero())
}
