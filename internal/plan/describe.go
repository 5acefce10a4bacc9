package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

const permitNamespacesAdvice = "add the kind to clusterResourceWhitelist, or the project to --manage-namespaces-for"

// describeOnDelete says what deleting an Application will do, and how to change that.
func (p *planner) describeOnDelete(update *recordUpdate, claim record.Claim) string {
	cause, advice := p.describeKeep(update, claim)
	outcome := "keeps it, since " + cause
	if cause == "" {
		outcome, advice = p.describeDelete(claim)
	}
	return fmt.Sprintf("namespace %s. Deleting the Application %s; %s", p.Name, outcome, advice)
}

// describeKeep returns empty strings if nothing that is known now will keep the namespace.
func (p *planner) describeKeep(update *recordUpdate, claim record.Claim) (cause, advice string) {
	stayReason := cmp.Or(stayReasonOf(claim), update.Retention.StayReason)
	var namespaceKey string
	if p.Namespace != nil {
		namespaceKey = p.Namespace.KeptBy
		if stayReason == "" && p.Namespace.KeepMark != "" {
			stayReason = "the Namespace has " + p.Namespace.KeepMark
		}
	}
	switch {
	case invalidKeyOf(claim) != "":
		return invalidKeyOf(claim) + " is not understood", "correct or remove that key to change that"
	case claim.Settings.OnDelete == v1alpha1.OnDeleteKeep:
		return "Application " + claim.Application() + " has " + keepAnnotation, "set " + v1alpha1.AnnotationOnDelete + "=delete in place of keep to change that"
	case namespaceKey != "":
		return "the Namespace has " + namespaceKey, "take that off the Namespace to change that"
	case update.Retention.KeptBy != "":
		return "Application " + update.Retention.KeptBy + " asked for that", "delete the namespace by hand once it is not needed"
	case p.whyNeverDeleted() != "":
		return p.whyNeverDeleted(), "delete the namespace by hand once it is not needed"
	case !p.owns(update):
		return "Berth does not own it", "label the namespace " + v1alpha1.SwitchAdopt + "=true to hand it over"
	case !claim.MayDelete:
		return "the AppProject does not permit the Namespace kind", permitNamespacesAdvice + ", to change that"
	case stayReason != "" && !isForced(claim):
		return stayReason, annotateAdvice(claim, v1alpha1.OnDeleteForce) + " to delete it all the same"
	}
	return "", ""
}

func (p *planner) describeDelete(claim record.Claim) (outcome, advice string) {
	outcome = "deletes it"
	if grace := p.gracePeriodOf(claim); grace > 0 {
		outcome += " after " + grace.String()
	}
	if p.Namespace != nil && p.Namespace.KeepUntil.After(p.Now) {
		outcome += ", though not before " + p.Namespace.KeepUntil.Format(time.RFC3339)
	}
	if isForced(claim) {
		outcome += ", kept workloads and volumes included"
	}
	advice = annotateAdvice(claim, v1alpha1.OnDeleteKeep) + " to prevent that"
	if claim.AppSet != nil {
		advice = fmt.Sprintf("to prevent that, annotate the namespace %s, as %s does", keepAnnotation, p.command("keep"))
	}
	if !claim.Cascade {
		advice += ". That also holds for a non-cascading delete, which cannot be told from any other without Argo CD's resources finalizer"
	}
	return outcome, advice
}

// annotateAdvice says where to set on-delete. A set strips from its Applications
// every annotation that its template lacks.
func annotateAdvice(claim record.Claim, value v1alpha1.OnDelete) string {
	annotation := v1alpha1.AnnotationOnDelete + "=" + string(value)
	if claim.AppSet != nil {
		return "set " + annotation + " in the template of ApplicationSet " + claim.AppSet.Name
	}
	return "annotate it " + annotation
}

// invalidKeyOf is the label or annotation that makes a claim keep its namespace by mistake, or empty.
func invalidKeyOf(claim record.Claim) string {
	if claim.InvalidKey == "" && claim.AppSet != nil {
		return claim.AppSet.InvalidKey
	}
	return claim.InvalidKey
}
