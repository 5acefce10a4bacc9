package view

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

// lastClaims remembers where each Application last had a claim, also once that
// namespace is gone. The zero value is ready for concurrent use.
type lastClaims struct {
	mu            sync.Mutex
	byApplication map[types.UID]plan.LastClaim
}

func (l *lastClaims) record(key plan.Key, ns *plan.Namespace) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byApplication == nil {
		l.byApplication = map[types.UID]plan.LastClaim{}
	}
	for _, claim := range ns.Claims() {
		l.byApplication[claim.UID] = plan.LastClaim{Key: key, Seen: time.Now()}
	}
}

func (l *lastClaims) get(application types.UID) plan.LastClaim {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byApplication[application]
}

func (l *lastClaims) forget(applications ...types.UID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, application := range applications {
		delete(l.byApplication, application)
	}
}

func (l *lastClaims) forgetCluster(cluster string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.byApplication, func(_ types.UID, last plan.LastClaim) bool { return last.Cluster == cluster })
}

// RecordRefreshRequest notes that Argo CD has been asked to refresh an Application whose namespace is gone.
func (v *View) RecordRefreshRequest(application types.UID) {
	l := &v.lastClaims
	l.mu.Lock()
	defer l.mu.Unlock()
	if last, known := l.byApplication[application]; known {
		last.RefreshRequested = true
		l.byApplication[application] = last
	}
}

// forgetGoneApplications drops all that is remembered of the Applications that are gone and in no record.
func (v *View) forgetGoneApplications() {
	mayHaveClaim := func(last *argocd.Application) bool {
		for range v.claimedBy(last.UID) {
			return true
		}
		// Its last settings, which may say keep, decide the teardown once its cluster can be read again.
		c := v.Fleet.Get(v.clusterOf(last))
		return c != nil && c.ServedUID != "" && !c.IsConnected()
	}
	v.lastClaims.forget(v.Hub.ArgoCD.ForgetGone(mayHaveClaim)...)
}
