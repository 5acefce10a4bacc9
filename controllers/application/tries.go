package application

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/plan"
)

const (
	// memory is well over the slowest round of Argo CD's self-heal. A finalizer that
	// is removed by hand now and then is no fight.
	memory = 30 * time.Minute
	// truce keeps a fight that Berth has given up from starting again at each resync.
	truce = 30 * 24 * time.Hour
)

// Tries remembers Berth's recent changes to live Applications, so that the planner
// can end a fight over the finalizer. The zero value is ready for concurrent use.
type Tries struct {
	mu     sync.Mutex
	recent map[types.UID]tried
	pruned time.Time
}

type tried struct {
	plan.Tries
	at time.Time
}

func (t tried) forgotten() bool {
	if max(t.Holds, t.Releases) >= plan.MaxTries {
		return time.Since(t.at) > truce
	}
	return time.Since(t.at) > memory
}

// Of is an Application's recent tries.
func (t *Tries) Of(application types.UID) plan.Tries {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.of(application)
}

func (t *Tries) of(application types.UID) plan.Tries {
	if last := t.recent[application]; !last.forgotten() {
		return last.Tries
	}
	return plan.Tries{}
}

// Count notes a Hold or a Release that has succeeded.
func (t *Tries) Count(action plan.Action) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.recent == nil {
		t.recent = map[types.UID]tried{}
	}
	if time.Since(t.pruned) > memory {
		t.pruned = time.Now()
		maps.DeleteFunc(t.recent, func(_ types.UID, last tried) bool { return last.forgotten() })
	}
	switch uid := action.Application.UID; {
	case action.Application.DeletionTimestamp != nil:
		delete(t.recent, uid)
	case action.Verb == plan.Hold:
		t.recent[uid] = tried{plan.Tries{Holds: t.of(uid).Holds + 1}, time.Now()}
	default:
		t.recent[uid] = tried{plan.Tries{Releases: t.of(uid).Releases + 1}, time.Now()}
	}
}
