package plan

import (
	"fmt"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// Outage is why Berth cannot work on a cluster.
type Outage struct {
	Kind OutageKind
	// Message gives the cause and the cure.
	Message string
	Since   time.Time
}

// OutageKind decides what an Application on the cluster waits for.
type OutageKind int

// The kinds of Outage.
const (
	// Connecting lasts only moments, and nothing is decided meanwhile.
	Connecting OutageKind = iota
	// Unreachable means that the cluster does not answer, or does not accept the login.
	Unreachable
	// Refused means that Berth has served the cluster, and will again once the registration or its rights are corrected.
	Refused
	// NeverServed is Refused for a registration through which Berth holds no claim.
	NeverServed
	// Unregistered means that the cluster Secret is gone, or is no longer listed in --clusters.
	Unregistered
)

// decideDuringOutage writes nothing but finalizers and LastTerms. A cluster that cannot be read must not look like an empty one.
func decideDuringOutage(in *Input) Plan {
	p := &planner{Input: in}
	if !in.Argo.Readable || in.IsConnecting() {
		return p.plan
	}
	if in.Namespace != nil {
		p.stored = in.Namespace.Record
	}
	// Such a flag hides every cluster Secret, which must not pass for their deletion.
	if p.argoNamespaceIsMistaken() {
		p.waitForArgoNamespace(in.Applications)
		return p.plan
	}
	for i := range in.Applications {
		app := &appState{Application: &in.Applications[i], storedClaim: p.stored.Claim(in.Applications[i].UID)}
		switch {
		case p.storeLastTerms(app):
		case app.deleting():
			p.releaseDuringOutage(app)
		case app.live() && !app.OnOtherCluster:
			p.holdDuringOutage(app)
		}
	}
	return p.plan
}

// holdDuringOutage warns a live Application. Its finalizer stays, unless no claim can be waiting for the cluster's return.
func (p *planner) holdDuringOutage(app *appState) {
	outage := p.Outage()
	set, _ := inheritFromAppSet(app.Application, app.storedClaim)
	managed := isManaged(readAppSettings(&app.ObjectMeta), set, app.storedClaim)
	standsStill := outage.Kind == Unregistered && app.hasFinalizer() && !p.deadlinePassed(outage.Since.Add(p.Policy.Settle))

	switch {
	case !managed:
	case standsStill:
		p.warn(app.reference(), v1alpha1.ReasonClaimSuspended, fmt.Sprintf(
			"The finalizer stays for --settle, and namespace %s and its copies stay as they are: %s", p.Name, outage.Message))
	case outage.Kind == Unreachable:
		p.warn(app.reference(), v1alpha1.ReasonClusterUnavailable, fmt.Sprintf(
			"Namespace %s stays as it is until Berth can work on the cluster again: %s", p.Name, outage.Message))
	default:
		p.warn(app.reference(), v1alpha1.ReasonClaimRefused, "Berth leaves the destination alone: "+outage.Message)
	}

	hasNoClaim := outage.Kind == NeverServed || outage.Kind == Unregistered && !standsStill
	if hasNoClaim && !app.ClaimsElsewhere && p.hasFinalizerToRelease(app) && app.FinalizerTries.Removals < MaxFinalizerTries {
		p.removeFinalizer(app, Action{Reason: "Berth does not serve its cluster"})
	}
}

// releaseDuringOutage lets a deleted Application go. Its claim stays in the record, and counts as vanished when the cluster returns.
func (p *planner) releaseDuringOutage(app *appState) {
	outage := p.Outage()
	anotherPlanWaits := app.ClaimsElsewhere && app.storedClaim == nil
	if anotherPlanWaits || !p.hasFinalizerToRelease(app) {
		return
	}
	switch outage.Kind {
	case NeverServed:
		p.removeFinalizer(app, p.releaseWithEvent(app, v1alpha1.ReasonReleased, "Berth deletes nothing: "+outage.Message))
	case Unregistered:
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
		if !p.waitsForArgo(app) && p.timedOut(app.DeletionTimestamp.Time) && p.deadlinePassed(outage.Since.Add(minOutage)) {
			p.removeFinalizer(app, p.releaseAfterTimeout(app, p.unfinishedNote(outage.Message)))
			return
		}
		p.warn(app.reference(), v1alpha1.ReasonClusterUnavailable, fmt.Sprintf(
			"The teardown of namespace %s waits for the cluster, until --teardown-timeout ends: %s", p.Name, outage.Message))
	}
}
