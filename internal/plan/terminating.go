package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// StuckAfter is how long a namespace may be Terminating before Berth warns. An empty one takes about five seconds.
const StuckAfter = 15 * time.Second

// planTerminatingNamespace only warns: Berth never writes to a Terminating namespace.
func (p *planner) planTerminatingNamespace() {
	concernsBerth := p.Namespace.DependsOnUsers() || len(p.unrecordedClaims()) > 0
	stuck := concernsBerth && p.deadlinePassed(p.Namespace.Deleted.Add(StuckAfter)) && len(p.Namespace.Blockers) > 0
	if stuck {
		p.warn(p.NamespaceReference(), v1alpha1.ReasonNamespaceStuck, p.stuckNote())
	}
	for _, app := range p.apps {
		if app.live() && app.eligible {
			p.warn(app.reference(), v1alpha1.ReasonClaimWaiting,
				fmt.Sprintf("Namespace %s is Terminating; Berth claims a fresh one once it is gone", p.Name))
		}
		claims := app.storedClaim != nil || app.eligible
		if stuck && claims && !app.Gone {
			p.warn(app.reference(), v1alpha1.ReasonNamespaceStuck, p.stuckNote())
		}
	}
}

func (p *planner) stuckNote() string {
	return strings.Join(append([]string{fmt.Sprintf("Namespace %s is still Terminating", p.Name)}, p.Namespace.Blockers...), ". ")
}
