package hub

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

// applicationHistory notes, as each watch event arrives, what a later reconcile could
// no longer see: a work queue merges events, and a deleted object leaves no trace.
type applicationHistory struct {
	mu       sync.Mutex
	cascades map[types.UID]plan.Cascade
	// gone has the last state of the Applications that no longer exist and may still have a claim.
	gone map[types.UID]*argocd.Application
	// deletedOwners has, by Application, the last state of an ApplicationSet that was deleted.
	deletedOwners map[types.UID]*argocd.ApplicationSet
}

func newApplicationHistory() *applicationHistory {
	return &applicationHistory{
		cascades:      map[types.UID]plan.Cascade{},
		gone:          map[types.UID]*argocd.Application{},
		deletedOwners: map[types.UID]*argocd.ApplicationSet{},
	}
}

func (h *applicationHistory) recordApplication(app *argocd.Application, gone bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cascades[app.UID] = h.cascades[app.UID].After(app)
	if gone {
		h.gone[app.UID] = app
	}
}

func (h *applicationHistory) recordDeletedOwner(apps []*argocd.Application, set *argocd.ApplicationSet) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, app := range apps {
		h.deletedOwners[app.UID] = set
	}
}

func (h *applicationHistory) annotate(app *plan.Application) {
	h.mu.Lock()
	defer h.mu.Unlock()
	app.Cascade = h.cascades[app.UID]
	app.DeletedAppSet = h.deletedOwners[app.UID]
}

func (h *applicationHistory) lastState(application types.UID) *argocd.Application {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.gone[application]
}

func (h *applicationHistory) prune(isNeeded func(*argocd.Application) bool) (forgotten []types.UID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for uid, last := range h.gone {
		if !isNeeded(last) {
			delete(h.gone, uid)
			delete(h.cascades, uid)
			delete(h.deletedOwners, uid)
			forgotten = append(forgotten, uid)
		}
	}
	return forgotten
}
