package lifecycle

import (
	"fmt"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

// warnOfNamespace warns of labels and annotations on the Namespace that Berth cannot use.
func (p *planner) warnOfNamespace() {
	ns := p.Namespace
	if !ns.Live() {
		return
	}
	for _, message := range ns.InvalidKeys {
		p.Warn(p.NamespaceReference(), v1alpha1.ReasonInvalidValue, message)
	}
	// Each of these shows that a user has already decided what becomes of the namespace.
	decided := ns.Adopt || ns.Protected || ns.KeptBy == plan.KeepAnnotation
	switch {
	case ns.RecordIsForeign:
		// Another Berth at work is no fault. An Application that wants the namespace is told.
	case ns.RecordIsNewer:
		p.Warn(p.NamespaceReference(), v1alpha1.ReasonRecordIgnored, fmt.Sprintf(
			"The annotation %s does not count: %s. Berth leaves it and the namespace alone; upgrade Berth, or remove the annotation",
			v1alpha1.AnnotationRecord, ns.RecordError))
	case ns.RecordError != "" && !ns.RecordWasInactive && !decided:
		p.Warn(p.NamespaceReference(), v1alpha1.ReasonRecordIgnored, fmt.Sprintf(
			"The annotation %s does not count: %s. Berth does not own this namespace; "+
				"label it %s=true to hand it over, or run %s to leave it so",
			v1alpha1.AnnotationRecord, ns.RecordError, v1alpha1.SwitchAdopt, p.Command("keep")))
	}
}

// warnOfApplications warns of invalid settings, and of a claim that is refused or suspended.
func (p *planner) warnOfApplications() {
	for _, app := range p.Apps {
		if app.SuspendedFor != "" {
			p.Warn(app.Reference(), v1alpha1.ReasonClaimSuspended, fmt.Sprintf(
				"The claim on namespace %s and its copies stay as they are for --settle, and then the claim ends: %s", p.Name, app.SuspendedFor))
		}
		if !p.IsWarnedHere(app) {
			continue
		}
		for _, message := range app.InvalidSettings {
			p.Warn(app.Reference(), v1alpha1.ReasonInvalidValue, message)
		}
		if app.Refusal != "" {
			p.Warn(app.Reference(), v1alpha1.ReasonClaimRefused, "Berth leaves the destination alone: "+app.Refusal)
		}
	}
}
