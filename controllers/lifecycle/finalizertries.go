package lifecycle

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

const (
	// triesTTL is well over the slowest round of Argo CD's self-heal. A finalizer that
	// is removed by hand now and then is no fight.
	triesTTL = 30 * time.Minute
	// givenUpTTL keeps a fight that Berth has given up from starting again at each resync.
	givenUpTTL = 30 * 24 * time.Hour
)

// finalizerTries counts Berth's recent changes to the finalizers of live Applications, so
// that the planner can end a fight over them. The zero value is ready for concurrent use.
type finalizerTries struct {
	mu            sync.Mutex
	byApplication map[types.UID]lastTry
	prunedAt      time.Time
}

type lastTry struct {
	plan.FinalizerTries
	at time.Time
}

func (t lastTry) expired() bool {
	if max(t.Adds, t.Removals) >= plan.MaxFinalizerTries {
		return time.Since(t.at) > givenUpTTL
	}
	return time.Since(t.at) > triesTTL
}

func (t *finalizerTries) of(application types.UID) plan.FinalizerTries {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unexpired(application)
}

// unexpired is of for a caller that holds mu.
func (t *finalizerTries) unexpired(application types.UID) plan.FinalizerTries {
	if last := t.byApplication[application]; !last.expired() {
		return last.FinalizerTries
	}
	return plan.FinalizerTries{}
}

// count notes an AddFinalizer or a RemoveFinalizer that has succeeded. Each resets the count of the other.
func (t *finalizerTries) count(action lifecycle.Action) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byApplication == nil {
		t.byApplication = map[types.UID]lastTry{}
	}
	if time.Since(t.prunedAt) > triesTTL {
		t.prunedAt = time.Now()
		maps.DeleteFunc(t.byApplication, func(_ types.UID, last lastTry) bool { return last.expired() })
	}

	uid := action.Application.UID
	switch before := t.unexpired(uid); {
	case action.Application.DeletionTimestamp != nil:
		delete(t.byApplication, uid)
	case action.Verb == lifecycle.AddFinalizer:
		t.byApplication[uid] = lastTry{FinalizerTries: plan.FinalizerTries{Adds: before.Adds + 1}, at: time.Now()}
	default:
		t.byApplication[uid] = lastTry{FinalizerTries: plan.FinalizerTries{Removals: before.Removals + 1}, at: time.Now()}
	}
}
