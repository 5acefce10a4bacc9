package claimant

import (
	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// These complete messages on a namespace that is not Berth's to delete.
const (
	NotOwnedReason         = "Berth does not own it (the label " + v1alpha1.SwitchAdopt + "=true hands a namespace over)"
	PermitNamespacesAdvice = "add the kind to clusterResourceWhitelist, or the project to --manage-namespaces-for"
)

// WhyNotBerths is empty if the namespace is Berth's own: Berth owns it, and the Application's project lets Berth delete it.
// Any other may be another team's, where the Application's author must not gain a right or stop a Pod.
func (e *Evaluation) WhyNotBerths(app *App) string {
	if !app.Claim.MayDelete {
		cause, cure := WhyNotDeletable(app.Claim)
		return cause + "; " + cure
	}
	if !e.Namespace.Owned() {
		return NotOwnedReason
	}
	return ""
}

// WhyNotDeletable is for a claim without MayDelete.
func WhyNotDeletable(claim record.Claim) (cause, cure string) {
	if claim.AccountDenied {
		return "Argo CD impersonates, and the project's account may not delete it", "grant the account that, or add the project to --manage-namespaces-for"
	}
	return "the AppProject does not permit the Namespace kind", PermitNamespacesAdvice
}
