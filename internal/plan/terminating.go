package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// StuckAfter is well over the five seconds in which an empty namespace goes.
const StuckAfter = 15 * time.Second

// planTerminatingNamespace plans for a Terminating namespace, which gets no write.
func (p *planner) planTerminatingNamespace() {
	awaited := p.stored.Active() || len(p.unrecordedClaims()) > 0
	stuck := awaited && p.deadlinePassed(p.Namespace.Deleted.Add(StuckAfter)) && len(p.Namespace.Blockers) > 0
	if stuck {
		p.warn(p.NamespaceReference(), v1alpha1.ReasonNamespaceStuck, p.stuckNote())
	}
	for _, app := range p.apps {
		if app.live() && app.eligible {
			p.warn(app.reference(), v1alpha1.ReasonClaimWaiting, fmt.Sprintf("Namespace %s is Terminating; Berth claims a fresh one once it is gone", p.Name))
		}
		if stuck && !app.Gone && (app.storedClaim != nil || app.eligible) {
			p.warn(app.reference(), v1alpha1.ReasonNamespaceStuck, p.stuckNote())
		}
	}
}

func (p *planner) stuckNote() string {
	return strings.Join(append([]string{fmt.Sprintf("Namespace %s is still Terminating", p.Name)}, p.Namespace.Blockers...), ". ")
}
