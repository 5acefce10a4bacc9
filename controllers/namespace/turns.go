package namespace

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/berth-dev/berth/internal/plan"
)

// turnsPerSecond bounds, for one cluster, the namespaces in which a clock starts a step. Each sleep and wake
// makes work for controllers and kubelets, and each expiry or inspection lists every kind.
var turnsPerSecond = map[plan.Turn]int{plan.TurnToSleep: 10, plan.TurnToWake: 20, plan.TurnToExpire: 2, plan.TurnToInspect: 2}

// turnLapsesAfter keeps a namespace that no longer needed its turn from using it on the next day.
const turnLapsesAfter = time.Minute

// turns gives each namespace that asks a time of its own, so that none has to keep asking. The zero value is ready for concurrent use.
type turns struct {
	mu       sync.Mutex
	limiters map[plan.Turn]*rate.Limiter
	reserved map[turnKey]time.Time
}

type turnKey struct {
	plan.Key
	turn plan.Turn
}

// take returns when a namespace has its turn. A time that is not after now uses the turn up.
func (t *turns) take(key plan.Key, turn plan.Turn, now time.Time) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.limiters == nil {
		t.limiters, t.reserved = map[plan.Turn]*rate.Limiter{}, map[turnKey]time.Time{}
		for turn, perSecond := range turnsPerSecond {
			t.limiters[turn] = rate.NewLimiter(rate.Limit(perSecond), perSecond)
		}
	}
	maps.DeleteFunc(t.reserved, func(_ turnKey, at time.Time) bool { return now.Sub(at) > turnLapsesAfter })
	at, isReserved := t.reserved[turnKey{key, turn}]
	if !isReserved {
		at = now.Add(t.limiters[turn].ReserveN(now, 1).DelayFrom(now))
	}
	if at.After(now) {
		t.reserved[turnKey{key, turn}] = at
	} else {
		delete(t.reserved, turnKey{key, turn})
	}
	return at
}
