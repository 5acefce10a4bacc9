// Package plan has what the planners of all jobs share: the Input that describes one namespace, and the parts of a step.
//
// Each job has a planner of its own, in the packages lifecycle, seed, sleep and pullretry. None has a client, a
// context, a logger or a clock, so the controllers, the dry run and the commands all get the same answers.
package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
)

// Input is what every job knows of one namespace. No planner modifies it.
type Input struct {
	Now     time.Time
	Policy  *Policy
	Cluster Cluster
	// Name is empty for the Applications that name no namespace.
	Name string
	// Namespace is nil if it does not exist.
	Namespace *Namespace
	Argo      Argo
	// Applications have the namespace as their destination, or hold a claim on it. On the hub they
	// include those for a namespace of that name on a cluster that Berth does not serve.
	Applications []Application
	// OtherDeployingApps are the other Applications that may deploy there: by another registration of the
	// cluster, or since they list the namespace, or an object in it, in status.resources.
	OtherDeployingApps []*argocd.Application
	Rules              *rule.Snapshot
	// Reviews are set by SetReviews.
	Reviews Reviews
}

// Key returns the key of the Input's namespace.
func (in *Input) Key() Key { return Key{Cluster: in.Cluster.Name, Namespace: in.Name} }

// Command is one of Berth's for this namespace, and not for one of the same name on another cluster.
func (in *Input) Command(name string) string {
	text := "berth " + name + " " + in.Name
	if !in.Cluster.IsHub() {
		text += " --cluster=" + in.Cluster.Name
	}
	return text
}

// ProtectionReason says how the namespace is protected, or is empty.
func (in *Input) ProtectionReason() string {
	switch {
	case in.Policy.Protected.Match(in.Name):
		return "protected, as a system or source namespace or by --protected-namespaces"
	case in.Namespace != nil && in.Namespace.Protected:
		return "protected by " + v1alpha1.SwitchProtected
	}
	return ""
}

// Policy is the part of the flags that shapes decisions.
type Policy struct {
	Projects        parse.Patterns
	Protected       parse.Patterns
	AdoptWithin     time.Duration
	GracePeriod     time.Duration
	BrakePeriod     time.Duration
	Settle          time.Duration
	TeardownTimeout time.Duration
	ReplacePods     bool
	// IgnoresArgoCD is set in selector mode.
	IgnoresArgoCD bool
}

// RequestTimeout is how long Berth waits for one answer. It is short enough for a request that hangs not to outlast --teardown-timeout by much.
func (p *Policy) RequestTimeout() time.Duration {
	const shortest, longest = 5 * time.Second, time.Minute
	if p.TeardownTimeout == 0 {
		return longest
	}
	return min(max(p.TeardownTimeout/2, shortest), longest)
}

// Argo is the state of Argo CD.
type Argo struct {
	// Readable is false while its objects cannot be read. No claim starts or ends meanwhile.
	Readable bool
	// CRD is the UID of the Application CRD, or empty if Argo CD is absent or being removed.
	CRD types.UID
	// NamespaceMissing says that --argocd-namespace does not exist.
	NamespaceMissing bool
	// AppNamespaces has the UID of each live namespace that holds a relevant Application.
	AppNamespaces map[string]types.UID
	Config        *argocd.Config
}
