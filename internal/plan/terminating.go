package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// StuckAfter is well over the five seconds in which an empty namespace goes.
const StuckAfter = 15 * time.Second

// awaitRemoval plans for a Terminating namespace, which gets no write.
func (p *pass) awaitRemoval() {
	awaited := p.stored.Active() || len(p.arrivals()) > 0
	stuck := awaited && p.reached(p.Namespace.Deleted.Add(StuckAfter)) && len(p.Namespace.Blockers) > 0
	if stuck {
		p.warn(p.NamespaceReference(), v1alpha1.ReasonNamespaceStuck, p.stuckNote())
	}
	for _, a := range p.parties {
		if a.live() && a.eligible {
			p.warn(a.reference(), v1alpha1.ReasonClaimWaiting, fmt.Sprintf("Namespace %s is Terminating; Berth claims a fresh one once it is gone", p.Name))
		}
		if stuck && !a.Gone && (a.prior != nil || a.eligible) {
			p.warn(a.reference(), v1alpha1.ReasonNamespaceStuck, p.stuckNote())
		}
	}
}

func (p *pass) stuckNote() string {
	return strings.Join(append([]string{fmt.Sprintf("Namespace %s is still Terminating", p.Name)}, p.Namespace.Blockers...), ". ")
}
