package planners_test

import (
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

// disappearances take away something that a claim on the cluster "here" rests on.
var disappearances = map[string]func(*argocd.Config){
	"the project":        func(i *argocd.Config) { i.Projects = nil },
	"the cluster Secret": func(i *argocd.Config) { i.Clusters = nil },
}

func TestAClaimStandsStillWhileItsProjectOrClusterIsMissing(t *testing.T) {
	for _, destination := range []argocd.Destination{{Name: "here"}, {Server: argocd.InClusterServer}} {
		for name, remove := range disappearances {
			suspended := func(t *testing.T) (*world, *plan.Application, argocd.Config) {
				w := newWorld(t)
				w.argo.Config.Clusters = []argocd.Cluster{{Name: "here", Server: argocd.InClusterServer}}
				w.project().Destinations = []argocd.Destination{{Name: "here", Namespace: "*"}}
				app := w.app("web")
				app.Spec.Destination.Name, app.Spec.Destination.Server = destination.Name, destination.Server
				w.settle()
				intact := *w.argo.Config
				remove(w.argo.Config)
				w.settle()
				w.restart()
				w.wait(w.policy.Settle - time.Second)
				w.wantWrites()
				w.wantSecrets("pull")
				w.wantFinalizer(app, true)
				w.wantEvent("web", v1alpha1.ReasonClaimSuspended, "--settle")
				return w, app, intact
			}
			name += " of " + destination.Name + destination.Server
			t.Run(name+" comes back", func(t *testing.T) {
				w, app, intact := suspended(t)
				*w.argo.Config = intact
				w.settle()
				remove(w.argo.Config)
				w.wait(time.Minute)
				w.wantSecrets("pull")
				*w.argo.Config = intact
				w.remove(app)
				w.settle()
				w.wantState(gone)
			})
			t.Run(name+" is still missing at the deletion", func(t *testing.T) {
				w, app, _ := suspended(t)
				w.remove(app)
				w.settle()
				w.wantState(owned)
				w.wantFinalizer(app, false)
			})
			t.Run(name+" stays away", func(t *testing.T) {
				w, app, _ := suspended(t)
				w.wait(2 * time.Second)
				w.wantState(owned)
				w.wantSecrets()
				w.wantFinalizer(app, false)
			})
		}
	}
}

func TestARotationThatASuspensionHoldsBackIsAFailure(t *testing.T) {
	w, _ := opened(t)
	clear(w.argo.Config.Projects)
	w.pull().Content = content("rotated")
	w.settle()
	if copies := w.last.Copies; len(copies) != 1 || copies[0].State != seed.Failed || copies[0].Reason != v1alpha1.ReasonClaimSuspended {
		t.Errorf("copies = %+v, want one that is failed as suspended", copies)
	}
}

func TestAnObjectWithVariablesIsComparedWithItsOwnNamespacesValues(t *testing.T) {
	seeded := func() (*world, *plan.Application) {
		w := newWorld(t)
		const site = `{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {host: "${NAMESPACE}"}}`
		w.template(v1alpha1.NamespaceTemplateSpec{Substitute: true}, site).Targets = forApplications()
		app := w.app("web")
		w.settle()
		w.wantSecrets("site")
		return w, app
	}
	w, _ := seeded()
	clear(w.argo.Config.Projects)
	w.settle()
	if copies := w.last.Copies; len(copies) != 0 {
		t.Errorf("under a suspended claim, copies = %+v, want no failure", copies)
	}

	w, app := seeded()
	app.Status.Resources = []argocd.Resource{{Kind: "ConfigMap", Namespace: w.name, Name: "site"}}
	w.settle()
	w.wantWrites(seed.DeleteCopy)
}

func TestAnArgoCDNamespaceThatDoesNotExistChangesNothing(t *testing.T) {
	w, app := opened(t)
	intact := *w.argo.Config
	w.argo.NamespaceMissing, w.argo.Config.Projects = true, nil
	w.wait(100 * time.Hour)
	w.wantWrites()
	w.wantEvent("web", v1alpha1.ReasonClaimSuspended, "--argocd-namespace")

	w.remove(app)
	w.settle()
	w.wantWrites()
	w.wait(w.policy.TeardownTimeout)
	w.wantWrites(lifecycle.RemoveFinalizer)
	w.wantEvent("web", v1alpha1.ReasonTeardownTimedOut, "may still delete it")

	w.argo.NamespaceMissing, *w.argo.Config = false, intact
	w.settle()
	w.wait(time.Hour)
	w.wantState(gone)
}

func TestTheRecordStandsInForAProjectThatGoesAMomentBeforeItsApplication(t *testing.T) {
	w, app := opened(t)
	clear(w.argo.Config.Projects)
	w.settle()
	w.now = w.now.Add(time.Second)
	w.remove(app)
	w.settle()
	w.wantState(gone)
}
