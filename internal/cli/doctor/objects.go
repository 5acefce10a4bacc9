package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/lifecycle"
)

func (d *doctor) checkPods(_ context.Context, check *Check) error {
	d.addWarnings(check, "Pod", v1alpha1.ReasonPodLacksPullSecret)
	return nil
}

// silentFor is how long a working kube-controller-manager may take to reach a Terminating namespace, and to say what it waits for.
const silentFor = 5 * time.Minute

// checkNamespaces also looks at namespaces that Berth never claimed, since a claim has to wait for one that is stuck.
func (d *doctor) checkNamespaces(_ context.Context, check *Check) error {
	for _, f := range d.forecasts {
		ns := f.Now.Namespace
		if !ns.Terminating() {
			continue
		}
		terminatingFor := f.Now.Now.Sub(ns.Deleted)
		if terminatingFor < lifecycle.StuckAfter || len(ns.Blockers) == 0 && terminatingFor < silentFor {
			continue
		}
		cause := "It names no cause; check that kube-controller-manager runs"
		if len(ns.Blockers) > 0 {
			cause = strings.Join(ns.Blockers, ". ") + "; have their owners finish, or remove what is named"
		}
		check.addFinding(f.Locate(f.Now.NamespaceReference()),
			"It has been Terminating for %s. %s", duration.HumanDuration(terminatingFor), cause)
	}
	d.addWarnings(check, "Namespace", v1alpha1.ReasonInvalidValue, v1alpha1.ReasonRecordIgnored, v1alpha1.ReasonClusterUnreadable)
	return nil
}

func (d *doctor) checkSleep(_ context.Context, check *Check) error {
	for _, warning := range append(inspect.WarningsOf(d.forecasts...), d.WakerWarnings()...) {
		if warning.Reason == inspect.ReasonWakerDown || warning.Reason == v1alpha1.ReasonCannotSleep && !warning.Advisory {
			check.addFinding(warning.Object, "%s", warning.Message)
		}
	}
	return nil
}

func (d *doctor) checkAPIs(_ context.Context, check *Check) error {
	if !d.Controller.Settings.ArgoCD {
		check.skip("Berth runs with --argocd=false, so no teardown depends on them")
		return nil
	}
	for _, warning := range d.APIWarnings() {
		check.addFinding(warning.Object, "%s", warning.Message)
	}
	return nil
}

// addWarnings adds a finding for each of the planner's Warnings that is about this kind and has one of these reasons.
func (d *doctor) addWarnings(check *Check, kind string, reasons ...string) {
	for _, f := range d.forecasts {
		for _, warning := range f.Warnings {
			if warning.Regarding.Kind == kind && slices.Contains(reasons, warning.Reason) {
				check.addFinding(f.Locate(warning.Regarding), "%s", f.Now.Cluster.NameIn(warning).Note)
			}
		}
	}
}
