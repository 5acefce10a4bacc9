package view

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

// history notes, as each watch event arrives, what a later pass could no longer see.
type history struct {
	mu       sync.Mutex
	cascades map[types.UID]plan.Cascade
	// departed has the last state of deleted Applications that still hold a claim.
	departed map[types.UID]*argocd.Application
	// formerSets has, by Application, the last state of an owner that was deleted.
	formerSets map[types.UID]*argocd.ApplicationSet
	lastClaims map[types.UID]plan.LastClaim
}

func newHistory() *history {
	return &history{
		cascades: map[types.UID]plan.Cascade{}, departed: map[types.UID]*argocd.Application{}, formerSets: map[types.UID]*argocd.ApplicationSet{},
		lastClaims: map[types.UID]plan.LastClaim{},
	}
}

func (h *history) witness(app *argocd.Application, gone bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cascades[app.UID] = h.cascades[app.UID].After(app)
	if gone {
		h.departed[app.UID] = app
	}
}

func (h *history) bereave(apps []*argocd.Application, set *argocd.ApplicationSet) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, app := range apps {
		h.formerSets[app.UID] = set
	}
}

func (h *history) recordClaims(ns *plan.Namespace) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, claim := range claimsOn(ns) {
		h.lastClaims[claim.UID] = plan.LastClaim{Namespace: ns.Name, Seen: time.Now()}
	}
}

// RecordRefreshRequest notes that Argo CD has been asked to refresh an Application whose namespace is gone.
func (v *View) RecordRefreshRequest(application types.UID) {
	h := v.argo.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if last, known := h.lastClaims[application]; known {
		last.RefreshRequested = true
		h.lastClaims[application] = last
	}
}

func (h *history) forgetClaim(application types.UID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.lastClaims, application)
}

func (h *history) recall(app *plan.Application) {
	h.mu.Lock()
	defer h.mu.Unlock()
	app.Cascade, app.FormerSet, app.LastClaim = h.cascades[app.UID], h.formerSets[app.UID], h.lastClaims[app.UID]
}

func (h *history) last(application types.UID) *argocd.Application {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.departed[application]
}

// prune forgets the deleted Applications that no record names any more.
func (h *history) prune(claims func(types.UID) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for uid := range h.departed {
		if !claims(uid) {
			delete(h.departed, uid)
			delete(h.cascades, uid)
			delete(h.formerSets, uid)
			delete(h.lastClaims, uid)
		}
	}
}
