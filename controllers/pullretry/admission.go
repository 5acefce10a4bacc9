package pullretry

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/pullretry"
)

// admissionLag is how long admission gets to learn of a changed ServiceAccount, so that a Pod's successor has the new entry.
const admissionLag = 2 * time.Second

// admissionWaits says when each Pod of a namespace may be deleted. A wait counts from the first plan to replace
// the Pod. That plan has seen the entry, so it cannot be older than the change, whoever made that.
type admissionWaits struct {
	ends map[types.UID]time.Time
}

// next has a wait for the Pod of each action, and no other. Nil stands for no waits.
func (w *admissionWaits) next(actions []pullretry.Action, now time.Time) *admissionWaits {
	if len(actions) == 0 {
		return nil
	}
	next := &admissionWaits{ends: map[types.UID]time.Time{}}
	for _, action := range actions {
		end := now.Add(admissionLag)
		if w != nil && !w.ends[action.Pod.UID].IsZero() {
			end = w.ends[action.Pod.UID]
		}
		next.ends[action.Pod.UID] = end
	}
	return next
}
