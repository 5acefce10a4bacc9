package job

import (
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

const (
	// A write is repeated at once until it has been undone this often.
	undosBeforeBackOff = 3
	firstFightDelay    = 2 * time.Second
	fightDelayFactor   = 3
	longestFightDelay  = 5 * time.Minute
	// fightMemory outlasts that delay and the slowest round of Argo CD's self-heal together.
	fightMemory = 15 * time.Minute
)

// Goal says what a write is to bring about, so that Berth notices when it has to make the same one again and again.
type Goal struct {
	// Subject names what is written, and Cure says what a person can do about a fight over it.
	Subject, Cure string
	// ID is the same for a repair. A write with another, such as a rotation, is none.
	ID string
	// Creates says that the Subject is missing, and is worth writing although admission alters it.
	Creates bool
}

// StopThatWriter is the Cure where Berth cannot tell who undoes a write.
const StopThatWriter = "Stop that writer, which metadata.managedFields or the audit log names"

// fights notices when Berth has to make the same write again and again, because
// someone undoes it or admission alters it, and spaces the tries out. Failed
// writes have their own back-off. The zero value is ready for concurrent use.
type fights struct {
	mu       sync.Mutex
	writes   map[writeTarget]*lastWrite
	prunedAt time.Time
}

// writeTarget is what a write changes.
type writeTarget struct {
	namespace plan.Key
	// namespaceUID keeps a namespace from inheriting the fights of an earlier one with its name.
	namespaceUID types.UID
	subject      string
}

// lastWrite is Berth's latest write to a target.
type lastWrite struct {
	// goal is the ID of its Goal.
	goal string
	at   time.Time
	// repairs counts, by what had to be repaired, the writes with that goal after the first.
	repairs map[string]int
	// altered says that the API server stored something else.
	altered bool
	// notBefore is set once Berth is backing off from the next repair.
	notBefore time.Time
}

func targetOf(in *plan.Input, goal Goal) writeTarget {
	return writeTarget{namespace: in.Key(), namespaceUID: in.Namespace.LiveUID(), subject: goal.Subject}
}

// delay says until when a write has to wait, and why. The time is zero if it may go ahead.
func (f *fights) delay(in *plan.Input, request Request) (until time.Time, reason string) {
	target, goal := targetOf(in, request.Goal), request.Goal.ID
	f.mu.Lock()
	defer f.mu.Unlock()
	last := f.writes[target]
	if last == nil || last.goal != goal || time.Since(last.at) > fightMemory {
		return time.Time{}, ""
	}
	undos, reason := last.repairs[request.Reason]+1, v1alpha1.ReasonContested
	if last.altered && !request.Goal.Creates {
		// Trying again at once would only be altered again.
		undos, reason = undos+undosBeforeBackOff-1, v1alpha1.ReasonAltered
	}
	if undos < undosBeforeBackOff {
		return time.Time{}, ""
	}
	if last.notBefore.IsZero() {
		last.notBefore = time.Now().Add(fightDelay(undos))
	}
	if time.Now().After(last.notBefore) {
		return time.Time{}, ""
	}
	return last.notBefore, reason
}

func fightDelay(undos int) time.Duration {
	delay := firstFightDelay
	for n := undosBeforeBackOff; n < undos && delay < longestFightDelay; n++ {
		delay *= fightDelayFactor
	}
	return min(delay, longestFightDelay)
}

// recordWrite notes a write that the API server has accepted.
func (f *fights) recordWrite(in *plan.Input, request Request, altered bool) {
	target, goal := targetOf(in, request.Goal), request.Goal.ID
	if goal == "" {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.prune()
	next := &lastWrite{goal: goal, at: time.Now(), altered: altered}
	if last := f.writes[target]; last != nil && last.goal == goal && time.Since(last.at) <= fightMemory {
		next.repairs = last.repairs
		if next.repairs == nil {
			next.repairs = map[string]int{}
		}
		next.repairs[request.Reason]++
	}
	f.writes[target] = next
}

func (f *fights) prune() {
	if f.writes == nil {
		f.writes = map[writeTarget]*lastWrite{}
	}
	if time.Since(f.prunedAt) < time.Minute {
		return
	}
	f.prunedAt = time.Now()
	for target, last := range f.writes {
		if time.Since(last.at) > fightMemory {
			delete(f.writes, target)
		}
	}
}

// newWithheld is the failure of a write that is Contested or Altered.
func newWithheld(request Request, reason string) Failure {
	f := Failure{Write: request.Write, Reason: reason, Refused: true, withheld: true}
	if reason == v1alpha1.ReasonAltered {
		f.isReportedElsewhere = request.IsReportedElsewhere
		f.Message = fmt.Sprintf("Admission changes %s when Berth writes it, so it is not what the rule asks for; "+
			"exempt Berth from the mutating webhook or policy, or exclude the namespace", request.Goal.Subject)
		return f
	}
	f.Message = fmt.Sprintf("Something keeps undoing Berth's write to %s, so Berth backs off, to one try in %.0f minutes. %s",
		request.Goal.Subject, longestFightDelay.Minutes(), request.Goal.Cure)
	return f
}
