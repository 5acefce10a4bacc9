package namespace

import (
	"fmt"
	"strings"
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
	kind, name   string
}

// lastWrite is Berth's latest write to a target.
type lastWrite struct {
	// goal identifies what the write was to bring about. A write with another goal, such as a rotation, is no repair.
	goal string
	at   time.Time
	// repairs counts, by what had to be repaired, the writes with that goal after the first.
	repairs map[string]int
	// altered says that the API server stored something else.
	altered bool
	// notBefore is set once Berth is backing off from the next repair.
	notBefore time.Time
}

// goalOf is empty for the writes that need no watching: finalizers have their own
// limit, and the others are never repeated once they have succeeded.
func goalOf(in *plan.Input, action plan.Action) (writeTarget, string) {
	target := writeTarget{namespace: in.Key(), kind: action.Object.Kind, name: action.Object.Name}
	if in.Namespace != nil {
		target.namespaceUID = in.Namespace.UID
	}
	switch action.Verb {
	case plan.CreateCopy, plan.UpdateCopy, plan.ReplaceCopy:
		r := in.Rules.Get(action.Copy.Rule())
		return target, fmt.Sprint(r.ID, "@", r.Revision)
	case plan.DeleteCopy, plan.DisownCopy, plan.RetainCopy, plan.RemoveMetadata:
		return target, string(action.Verb)
	case plan.WriteRecord, plan.RestoreRecord:
		text, _ := action.Record.Encode() // The write itself reports a record that cannot be encoded.
		return target, text
	case plan.WriteStatus:
		// A target of its own, so that it neither ends nor prolongs a fight over the record.
		target.name = v1alpha1.AnnotationStatus
		return target, "status:" + action.Status
	case plan.CreateNamespace:
		return target, string(action.Record.Claims[0].UID)
	case plan.SetPullSecrets:
		// A ServiceAccount that is made anew, as a hook is at each sync, has undone nothing.
		return target, string(action.Account.UID) + ":" + strings.Join(action.Account.Added, ",")
	default:
		return target, ""
	}
}

// delay says until when a write has to wait, and why. The time is zero if it may go ahead.
func (f *fights) delay(in *plan.Input, action plan.Action) (until time.Time, reason string) {
	target, goal := goalOf(in, action)
	f.mu.Lock()
	defer f.mu.Unlock()
	last := f.writes[target]
	if last == nil || last.goal != goal || time.Since(last.at) > fightMemory {
		return time.Time{}, ""
	}
	undos, reason := last.repairs[action.Reason]+1, v1alpha1.ReasonContested
	if last.altered && action.Verb != plan.CreateCopy {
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
func (f *fights) recordWrite(in *plan.Input, action plan.Action, altered bool) {
	target, goal := goalOf(in, action)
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
		next.repairs[action.Reason]++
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

// contestedMessage names the object of a fight, and the cure.
func contestedMessage(action plan.Action) string {
	object, cure := action.Object.Kind+" "+action.Object.Name, "Stop that writer, which metadata.managedFields or the audit log names"
	switch {
	case action.Account != nil:
		cure = "If Argo CD deploys this ServiceAccount, add Berth's pull secret to imagePullSecrets in its manifest, " +
			"or give the Application ignoreDifferences for /imagePullSecrets and the sync option RespectIgnoreDifferences=true. " +
			"A sync with Replace=true removes the entry too. " +
			"To leave the account out, name only the others in the rule's " + v1alpha1.AnnotationServiceAccounts + " or imagePullSecretServiceAccounts"
	case action.Copy != nil:
		cure += ", or give the rule another target name, or exclude the namespace"
	case action.Record != nil && action.Verb != plan.CreateNamespace:
		object = "the annotation " + v1alpha1.AnnotationRecord + " on " + object
		cure = "If Argo CD syncs this Namespace with Replace=true, take that option off; else stop whatever removes the annotation"
	}
	return fmt.Sprintf("Something keeps undoing Berth's write to %s, so Berth backs off, to one try in %.0f minutes. %s", object, longestFightDelay.Minutes(), cure)
}

func alteredMessage(action plan.Action) string {
	return fmt.Sprintf("Admission changes %s %s when Berth writes it, so it is not what the rule asks for; "+
		"exempt Berth from the mutating webhook or policy, or exclude the namespace", action.Object.Kind, action.Object.Name)
}
