package lifecycle

import (
	"fmt"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
)

// planDuringOutage writes nothing but finalizers and LastTerms. A cluster that cannot be read must not look like an empty one.
func (p *planner) planDuringOutage() {
	if !p.Argo.Readable || p.Cluster.IsConnecting() {
		return
	}
	// Such a flag hides every cluster Secret, which must not pass for their deletion.
	if p.ArgoNamespaceMistaken {
		p.waitForArgoNamespace()
		return
	}
	for _, app := range p.UncheckedApps() {
		switch {
		case p.storeLastTerms(app):
		case app.Deleting():
			p.releaseDuringOutage(app)
		case app.Live() && !app.OnOtherCluster:
			p.holdDuringOutage(app)
		}
	}
}

// holdDuringOutage warns a live Application. Its finalizer stays, unless no claim can be waiting for the cluster's return.
func (p *planner) holdDuringOutage(app *claimant.App) {
	outage := p.Cluster.Outage
	standsStill := outage.Kind == plan.Unregistered && app.HasFinalizer() && !p.DeadlinePassed(outage.Since.Add(p.Policy.Settle))

	switch {
	case !app.Managed:
	case standsStill:
		p.Warn(app.Reference(), v1alpha1.ReasonClaimSuspended, fmt.Sprintf(
			"The finalizer stays for --settle, and namespace %s and its copies stay as they are: %s", p.Name, outage.Message))
	case outage.Kind == plan.Unreachable:
		p.Warn(app.Reference(), v1alpha1.ReasonClusterUnavailable, fmt.Sprintf(
			"Namespace %s stays as it is until Berth can work on the cluster again: %s", p.Name, outage.Message))
	default:
		p.Warn(app.Reference(), v1alpha1.ReasonClaimRefused, "Berth leaves the destination alone: "+outage.Message)
	}

	hasNoClaim := outage.Kind == plan.NeverServed || outage.Kind == plan.Unregistered && !standsStill
	if hasNoClaim && !app.ClaimsElsewhere && p.hasFinalizerToRelease(app) && app.FinalizerTries.Removals < plan.MaxFinalizerTries {
		p.removeFinalizer(app, Action{Write: plan.Write{Reason: "Berth does not serve its cluster"}})
	}
}

// releaseDuringOutage lets a deleted Application go. Its claim stays in the record, and counts as vanished when the cluster returns.
func (p *planner) releaseDuringOutage(app *claimant.App) {
	outage := p.Cluster.Outage
	anotherPlanWaits := app.ClaimsElsewhere && app.StoredClaim == nil
	if anotherPlanWaits || !p.hasFinalizerToRelease(app) {
		return
	}
	switch outage.Kind {
	case plan.NeverServed:
		p.removeFinalizer(app, p.releaseWithEvent(app, v1alpha1.ReasonReleased, "Berth deletes nothing: "+outage.Message))
	case plan.Unregistered:
		action := p.releaseWithEvent(app, v1alpha1.ReasonReleased, fmt.Sprintf(
			"Namespace %s is left as it is, with its copies of Secrets: %s. If Berth serves the cluster again, it may still delete the namespace, after --settle",
			p.Name, outage.Message))
		for i := range action.Events {
			action.Events[i].Warning = true
		}
		p.removeFinalizer(app, action)
	default:
		// A short outage must not end a teardown that has been waiting for Argo CD.
		minOutage := min(time.Minute, p.Policy.TeardownTimeout)
		if !p.WaitsForArgo(app) && p.TimedOut(app.DeletionTimestamp.Time) && p.DeadlinePassed(outage.Since.Add(minOutage)) {
			p.removeFinalizer(app, p.releaseAfterTimeout(app, p.unfinishedNote(outage.Message)))
			return
		}
		p.Warn(app.Reference(), v1alpha1.ReasonClusterUnavailable, fmt.Sprintf(
			"The teardown of namespace %s waits for the cluster, until --teardown-timeout ends: %s", p.Name, outage.Message))
	}
}

// waitForArgoNamespace only warns, and releases a deleted Application that has waited for too long.
func (p *planner) waitForArgoNamespace() {
	cause := fmt.Sprintf("namespace %q, which --argocd-namespace names, does not exist; correct the flag", p.Argo.Config.Namespace)
	note := "Berth changes nothing for any Application, since " + cause
	if p.Stored.Active() && p.Namespace.Live() {
		p.Warn(p.NamespaceReference(), v1alpha1.ReasonClaimSuspended, note)
	}
	for _, app := range p.UncheckedApps() {
		concernsBerth := app.HasFinalizer() || app.Managed
		if app.Gone || !concernsBerth {
			continue
		}
		p.Warn(app.Reference(), v1alpha1.ReasonClaimSuspended, note)
		if app.Deleting() && app.HasFinalizer() && p.TimedOut(app.DeletionTimestamp.Time) {
			p.removeFinalizer(app, p.releaseAfterTimeout(app, p.unfinishedNote(cause)))
		}
	}
}
