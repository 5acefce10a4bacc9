// Package pullretry decides on the Pods that came before their pull secret. Kubernetes gives a Pod those of its
// ServiceAccount only at its creation, so such a Pod would fail for ever. It is pure, as package plan describes.
package pullretry

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// Input is everything that decides on the Pods of one namespace. Decide never modifies it.
type Input struct {
	seed.Input
	// Pods are pending and fail to pull.
	Pods []*Pod
}

// Plan has the Pods to delete.
type Plan struct {
	plan.Step
	Actions []Action
}

// ReplacePod is the one write of this job.
const ReplacePod plan.Verb = "replace pod"

// Action deletes a Pod, so that its controller makes another.
type Action struct {
	plan.Write
	Pod *Pod
}

// Decide replaces or reports each Pod that fails to pull and lacks a pull secret of Berth's.
func Decide(in *Input) Plan {
	if len(in.Pods) == 0 || !in.Namespace.Live() || in.Namespace.Record.IsDrainingOrAsleep() {
		return Plan{}
	}
	p := &planner{Evaluation: claimant.Evaluate(&in.Input.Input), in: in, seeding: seed.Decide(&in.Input).Actions}
	if p.CanPlan() {
		p.planPods()
	}
	return Plan{Step: p.Step, Actions: p.actions}
}

// planner is the state of one call of Decide.
type planner struct {
	*claimant.Evaluation
	in *Input
	// seeding has yet to make these writes.
	seeding []seed.Action
	actions []Action
}

func (p *planner) planPods() {
	for _, pod := range p.in.Pods {
		account := p.account(pod.Account)
		missing := p.missingPullSecrets(pod, account)
		if !pod.FailsToPull || len(missing) == 0 || p.writesAccount(account) {
			continue
		}
		// A successor would have only those that the ServiceAccount lists.
		listed := slices.DeleteFunc(slices.Clone(missing), func(name string) bool { return !slices.Contains(account.PullSecrets, name) })
		switch {
		case pod.NamesPullSecrets:
			p.warnOfPod(pod, missing, "Its manifest has imagePullSecrets of its own, so Kubernetes adds no others; list this one there too")
		case len(listed) == 0:
			p.warnOfPod(pod, missing, p.cureForAccount(account))
		case p.whyNotReplaced(pod) != "":
			p.warnOfPod(pod, listed, p.whyNotReplaced(pod))
		case !p.mayStopPodsFor(listed):
			p.warnOfPod(pod, listed, "The AppProject, or the account that Argo CD impersonates, may not delete Pods here, so Berth does not either; delete the Pod")
		default:
			p.replacePod(pod, listed)
		}
	}
}

// account is the ServiceAccount of a name. One that Berth does not see has no entries.
func (p *planner) account(name string) *seed.Account {
	if i := slices.IndexFunc(p.in.Accounts, func(account *seed.Account) bool { return account.Name == name }); i >= 0 {
		return p.in.Accounts[i]
	}
	return &seed.Account{Name: name}
}

func (p *planner) writesAccount(account *seed.Account) bool {
	return slices.ContainsFunc(p.seeding, func(action seed.Action) bool { return action.Account != nil && action.Account.Name == account.Name })
}

// missingPullSecrets are the copies that a Pod lacks, of those that Berth has given its
// ServiceAccount. In a claimed namespace every copy of a pull secret's type counts too.
func (p *planner) missingPullSecrets(pod *Pod, account *seed.Account) []string {
	var missing []string
	for _, object := range p.in.Objects {
		isAttached := object.Key() == seed.SecretKey(object.Name) && slices.Contains(account.Added, object.Name)
		isMeantForPod := isAttached || len(p.Namespace.Claims()) > 0 && rule.IsPullSecret(object.Type)
		if object.IsCopy() && isMeantForPod && !slices.Contains(pod.PullSecrets, object.Name) {
			missing = append(missing, object.Name)
		}
	}
	slices.Sort(missing)
	return missing
}

// cureForAccount says why a ServiceAccount lacks a pull secret, and what to do about it.
func (p *planner) cureForAccount(account *seed.Account) string {
	const inPod = "list it in the imagePullSecrets of the Pod's template"
	projectsForbid := len(p.Namespace.Claims()) > 0
	for _, claim := range p.Namespace.Claims() {
		projectsForbid = projectsForbid && !claim.MayAttach
	}
	denied := slices.IndexFunc(p.Apps, func(app *claimant.App) bool { return app.StoredClaim != nil && app.Denial.PatchServiceAccounts })
	switch {
	case account.HasOwnList:
		return "The manifest of that ServiceAccount has imagePullSecrets of its own, which Berth leaves alone; list this one there too"
	case projectsForbid:
		return "The AppProject does not permit the ServiceAccount kind, so Berth changes none; permit the kind, or " + inPod
	case denied >= 0:
		return p.Apps[denied].AccountMayNot("patch ServiceAccounts there") + ", or " + inPod
	case !p.Namespace.Owned():
		return "Berth does not own the namespace, so only the ServiceAccounts that the rule names get it; name this one in " + accountSettings + ", or " + inPod
	}
	return "Its rule does not add it to that ServiceAccount; name the account in " + accountSettings + ", or " + inPod
}

const accountSettings = "the rule's " + v1alpha1.AnnotationServiceAccounts + " or imagePullSecretServiceAccounts"

// whyNotReplaced says what a user has to do about a Pod that a successor would cure, or is empty if Berth replaces it.
func (p *planner) whyNotReplaced(pod *Pod) string {
	switch {
	case pod.Controller == "":
		return "It has no controller, so Berth does not delete it; create it again"
	case pod.FollowsReplacement:
		return "Berth has replaced such a Pod before, to no avail; look for a webhook that sets imagePullSecrets, or list it in the Pod's template"
	case pod.HasStarted:
		return "One of its containers has started, so Berth does not delete it; delete the Pod"
	case !p.Policy.ReplacePods:
		return "Berth runs with --replace-pods=false; delete the Pod"
	}
	return ""
}

// mayStopPodsFor reports whether Berth may delete a Pod that lacks some copies. For a copy that is here only for an
// Application, that Application must be allowed to, since the Pod may be another team's.
func (p *planner) mayStopPodsFor(copies []string) bool {
	isTargeted := func(object *seed.Object) bool {
		r := p.Rules.Get(object.Rule())
		return slices.Contains(copies, object.Name) && r != nil && r.Targets != nil && r.Targets.SelectsNamespace(p.Name, p.Namespace.Labels)
	}
	isAllowed := func(app *claimant.App) bool {
		return app.StoredClaim != nil && (app.MayPods || p.WhyNotBerths(app) == "") && !app.Denial.DeletePods
	}
	return len(p.Namespace.Claims()) == 0 || slices.ContainsFunc(p.Apps, isAllowed) || slices.ContainsFunc(p.in.Objects, isTargeted)
}

func (p *planner) replacePod(pod *Pod, missing []string) {
	action := Action{
		Write: plan.Write{
			Verb: ReplacePod, Object: p.podReference(pod),
			Reason: "it fails to pull, and came before " + seed.NamePullSecrets(missing),
		},
		Pod: pod,
	}
	note := p.podProblem(pod, missing) + ". Berth has deleted it, so that its controller makes one that has it"
	for _, object := range append(p.ClaimantReferences(), action.Object) {
		action.Events = append(action.Events, plan.Event{Regarding: object, Reason: v1alpha1.ReasonPodReplaced, Note: note})
	}
	p.actions = append(p.actions, action)
}

func (p *planner) warnOfPod(pod *Pod, missing []string, cure string) {
	for _, object := range append(p.ClaimantReferences(), p.podReference(pod)) {
		p.Warn(object, v1alpha1.ReasonPodLacksPullSecret, p.podProblem(pod, missing)+". "+cure)
	}
}

func (p *planner) podProblem(pod *Pod, missing []string) string {
	return fmt.Sprintf("Pod %s in namespace %s, with ServiceAccount %s, fails to pull and lacks %s", pod.Name, p.Name, pod.Account, seed.NamePullSecrets(missing))
}

func (p *planner) podReference(pod *Pod) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Name, Name: pod.Name, UID: pod.UID}
}
