package plan

import (
	"fmt"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/record"
)

// Event is the content of one Kubernetes Event.
type Event struct {
	Regarding corev1.ObjectReference
	Warning   bool
	// Advisory marks a Warning about a default that may well be wanted. It does not make a status unhealthy.
	Advisory bool
	// IsAlsoInside says that another Event tells the same inside the namespace.
	IsAlsoInside bool
	// IsNoCondition keeps a Warning out of the condition BerthWarning.
	IsNoCondition bool
	Reason        string
	Note          string
}

// ApplicationReference points an Event at an Application.
func ApplicationReference(app *argocd.Application) corev1.ObjectReference {
	return claimantReference(record.Claim{Namespace: app.Namespace, Name: app.Name, UID: app.UID})
}

func claimantReference(claim record.Claim) corev1.ObjectReference {
	return corev1.ObjectReference{
		APIVersion: argocd.GroupVersion.String(), Kind: application.ApplicationKind,
		Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
	}
}

// NamespaceReference points an Event at the Input's namespace.
func (in *Input) NamespaceReference() corev1.ObjectReference {
	ref := corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: in.Name}
	if in.Namespace != nil {
		ref.UID = in.Namespace.UID
	}
	return ref
}

// DescribeClaimants names the first Application of some claims, and counts the others.
func DescribeClaimants(claims []record.Claim) string {
	if len(claims) == 1 {
		return "Application " + claims[0].Application()
	}
	return fmt.Sprintf("Application %s and %d more", claims[0].Application(), len(claims)-1)
}

// EventsFor is an Event on each claim's Application, and one on the Namespace.
func (in *Input) EventsFor(reason, note string, claims ...record.Claim) (events []Event) {
	for _, claim := range claims {
		events = append(events, Event{Regarding: claimantReference(claim), Reason: reason, Note: note})
	}
	if len(claims) > 0 {
		note = DescribeClaimants(claims) + ": " + note
	}
	return append(events, Event{Regarding: in.NamespaceReference(), Reason: reason, Note: note})
}

// ClaimantReferences point Events at the Applications that claim the namespace.
func (in *Input) ClaimantReferences() (references []corev1.ObjectReference) {
	for _, claim := range in.Namespace.Claims() {
		references = append(references, claimantReference(claim))
	}
	return references
}
