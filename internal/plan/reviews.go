package plan

import (
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// Reviews are the API server's answers on who may do what. No watch shows them, so they are asked for before each Decide that needs them.
type Reviews struct {
	// Denials has an entry for each ServiceAccount that Argo CD impersonates for the namespace, by NAMESPACE/NAME.
	Denials map[string]Denial
	// Guard is nil unless the Namespace relies on the admission policy.
	Guard *Guard
}

// Denial has what a ServiceAccount may not do with the namespace, or in it. The zero value denies nothing.
type Denial struct {
	CreateNamespace, DeleteNamespace, CreateSecrets, CreateConfigMaps, PatchServiceAccounts, DeletePods bool
	// Unasked says that Berth may not ask, and so takes everything as denied.
	Unasked bool
}

// DenyAll denies everything.
var DenyAll = Denial{CreateNamespace: true, DeleteNamespace: true, CreateSecrets: true, CreateConfigMaps: true, PatchServiceAccounts: true, DeletePods: true}

// Guard says whether the admission policy berth-namespaces keeps a mere right to patch a Namespace from setting what leads to its deletion.
type Guard struct {
	// Absent says why Berth cannot rely on the policy, or is empty if it can.
	Absent string
}

// NeedsGuard reports whether the Namespace has something that counts only under the admission policy.
func (in *Input) NeedsGuard() bool {
	ns := in.Namespace
	return ns.Live() && (!ns.Expires.IsZero() || ns.RecordIsUnsealed || ns.Adopt && !in.Policy.IgnoresArgoCD)
}

// SetReviews stores the answers. Without the admission policy, it takes from the Namespace what anyone could have put there.
func (in *Input) SetReviews(reviews Reviews) {
	in.Reviews = reviews
	if reviews.Guard == nil || reviews.Guard.Absent == "" || !in.NeedsGuard() {
		return
	}
	ns := new(*in.Namespace)
	ns.Unguarded = reviews.Guard.Absent
	if ns.Adopt {
		ns.Adopt = false
		ns.InvalidKeys = append(slices.Clip(ns.InvalidKeys), fmt.Sprintf("%s does not count, since %s; %s", v1alpha1.SwitchAdopt, ns.Unguarded, in.GuardCure()))
	}
	if ns.RecordIsUnsealed {
		ns.Record, ns.RecordLost, ns.RecordIsIncomplete = nil, false, false
		ns.RecordError = "it lacks Berth's seal, so someone else has written or changed it"
	}
	in.Namespace = ns
}

// GuardCure says how to get the admission policy.
func (in *Input) GuardCure() string {
	install := "apply Berth's install again"
	switch {
	case !in.Cluster.IsHub():
		install = "apply config/spoke on that cluster"
	case in.Policy.IgnoresArgoCD:
		install += ", with the component expiry"
	}
	return "check that an administrator has set it, and " + install
}
