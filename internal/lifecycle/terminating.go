package lifecycle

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
	concernsBerth := p.Namespace.DependsOnUsers() || len(p.UnrecordedClaims()) > 0
	stuck := concernsBerth && p.DeadlinePassed(p.Namespace.Deleted.Add(StuckAfter)) && len(p.Namespace.Blockers) > 0
	if stuck {
		p.Warn(p.NamespaceReference(), v1alpha1.ReasonNamespaceStuck, p.stuckNote())
	}
	for _, app := range p.Apps {
		if app.Live() && app.Eligible {
			p.Warn(app.Reference(), v1alpha1.ReasonClaimWaiting,
				fmt.Sprintf("Namespace %s is Terminating; Berth claims a fresh one once it is gone", p.Name))
		}
		claims := app.StoredClaim != nil || app.Eligible
		if stuck && claims && !app.Gone {
			p.Warn(app.Reference(), v1alpha1.ReasonNamespaceStuck, p.stuckNote())
		}
	}
}

func (p *planner) stuckNote() string {
	return strings.Join(append([]string{fmt.Sprintf("Namespace %s is still Terminating", p.Name)}, p.Namespace.Blockers...), ". ")
}
