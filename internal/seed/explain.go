package seed

import (
	"fmt"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
)

// Matches says for each rule whether it targets a live namespace, and why. It gives
// the one cause of each miss, which would cost too much to work out at every reconcile.
func Matches(in *Input) []Match {
	if !in.Namespace.Live() {
		return nil
	}
	p := newPlanner(claimant.Evaluate(&in.Input), in)
	matches := make([]Match, len(in.Rules.Rules))
	for i, r := range in.Rules.Rules {
		if matches[i] = p.match(r); matches[i].Unselected {
			matches[i].Why = p.whyUnselected(r.Targets)
		}
	}
	return matches
}

func (p *planner) whyUnselected(targets *rule.Targets) string {
	var causes []string
	if targets.Applications != nil {
		causes = append(causes, p.whyNoApplication(targets))
	}
	if targets.Names != nil {
		causes = append(causes, "its name is not among "+parse.Quote(strings.Join(targets.Names, ", ")))
	}
	if targets.Selector != nil {
		causes = append(causes, "its labels do not match "+parse.Quote(targets.Selector.String()))
	}
	if targets.Applications != nil {
		return strings.Join(causes, "; and as for the namespace, ")
	}
	return "the rule does not select the namespace: " + strings.Join(causes, ", and ")
}

// whyNoApplication speaks of the Application that comes closest to getting the copy.
func (p *planner) whyNoApplication(targets *rule.Targets) string {
	if p.Policy.IgnoresArgoCD {
		return "the rule is for Applications, and Berth runs with --argocd=false"
	}
	if protection := p.ProtectionReason(); protection != "" {
		return "the rule is for Applications, and the namespace is " + protection
	}
	why, closest := "the rule is for Applications, and none targets the namespace", 0
	for _, app := range p.Apps {
		if cause, checksPassed := whyNotFor(app, targets); app.TargetsNamespace && !app.Gone && checksPassed >= closest {
			why, closest = "Application "+app.Claim.Application()+" "+cause, checksPassed+1
		}
	}
	return why
}

func whyNotFor(app *claimant.App, targets *rule.Targets) (cause string, checksPassed int) {
	wanted := targets.Applications
	switch {
	case !app.Managed:
		return "is not labelled " + v1alpha1.LabelManaged + "=true", 0
	case wanted.Projects != nil && !wanted.Projects.Match(app.Project()):
		return fmt.Sprintf("is in AppProject %q, and the rule is only for %s", app.Project(), parse.Quote(strings.Join(wanted.Projects, ", "))), 1
	case !targets.SelectsApplication(app.Project(), app.Labels):
		return "has labels that do not match " + parse.Quote(wanted.Selector.String()), 2
	case app.Refusal != "":
		return "may not claim the namespace: " + app.Refusal, 3
	case app.SuspendedFor != "":
		return "has a claim that waits for its AppProject or its cluster Secret to return", 3
	case app.Deleting():
		return "is being deleted", 3
	}
	return "has no claim on the namespace yet", 3
}
