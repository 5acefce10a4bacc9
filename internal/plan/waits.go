package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// defaultWaitWarning takes the place of a --teardown-timeout of 0, which turns off the timeouts and not this Warning.
const defaultWaitWarning = 10 * time.Minute

// Wait is a deleted Application whose teardown cannot start, since Argo CD still needs the namespace.
type Wait struct {
	// Application is NAMESPACE/NAME.
	Application string
	// For completes "it waits for".
	For   string
	Since time.Time
}

func (w Wait) String() string {
	return fmt.Sprintf("the teardown of Application %s has been waiting since %s for %s", w.Application, w.Since.Format(time.RFC3339), w.For)
}

// noteWaits lists the waits, and warns of a long one. Berth never ends one itself, since a hook may be saving data.
func (p *planner) noteWaits() {
	for _, app := range p.apps {
		isHeld := app.storedClaim != nil || app.targetsNamespace && app.hasFinalizer()
		if !isHeld || !p.sameArgoInstall(app.claim) || !p.waitsForArgo(app) {
			continue
		}
		wait := Wait{Application: app.claim.Application(), For: app.DeletionStep(), Since: app.DeletionTimestamp.UTC()}
		p.plan.Waits = append(p.plan.Waits, wait)
		warnAt := wait.Since.Add(cmp.Or(p.Policy.TeardownTimeout, defaultWaitWarning))
		p.revisitAt(warnAt)
		if p.Now.Before(warnAt) {
			continue
		}
		note := fmt.Sprintf("For namespace %s, %s. That wait has no limit; see the Application in Argo CD, and mend or delete what hangs", p.Name, wait)
		p.warn(app.reference(), v1alpha1.ReasonTeardownWaiting, note)
	}
}
