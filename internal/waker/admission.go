package waker

import "sync"

// admission counts connections or requests against the Limits.
type admission struct {
	limits Limits

	mu          sync.Mutex
	inAll       int
	byNamespace map[string]int
}

func newAdmission(limits Limits) *admission {
	return &admission{limits: limits, byNamespace: map[string]int{}}
}

// admit returns nil if there is no room. release may be called more than once.
func (a *admission) admit(namespace string) (release func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	limit := a.limits.PerNamespace
	if a.inAll >= a.limits.InAll/2 {
		limit = a.limits.Reserve
	}
	if a.byNamespace[namespace] >= limit || a.inAll >= a.limits.InAll {
		return nil
	}
	a.inAll++
	a.byNamespace[namespace]++
	return sync.OnceFunc(func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.inAll--
		a.byNamespace[namespace]--
		if a.byNamespace[namespace] == 0 {
			delete(a.byNamespace, namespace)
		}
	})
}
