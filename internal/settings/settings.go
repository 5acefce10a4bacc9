// Package settings holds the flags that shape Berth's decisions. The controller
// and the commands that explain it share them.
package settings

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/berth-dev/berth/internal/login"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

// DefaultNamespace is where the manifests in config/ install Berth.
const DefaultNamespace = "berth-system"

// CommandsFlag names the flag that lets Berth run programs.
const CommandsFlag = "cluster-commands"

// Settings shape Berth's decisions.
type Settings struct {
	ArgoCD        bool
	ArgoNamespace string
	Namespace     string
	LocalServers  []string
	// SourceNamespaces is the flag, and ExplicitSources says that it was given. Sources has the list in force.
	SourceNamespaces []string
	ExplicitSources  bool
	Compat           []string
	Projects         []string
	Protected        []string
	// ManageNamespacesFor are projects, as names or globs.
	ManageNamespacesFor []string

	// Clusters are the registrations that Berth serves beside the hub, as names or globs.
	Clusters []string
	// ClusterCommands are the login commands that may run, each as NAME=PATH.
	ClusterCommands       []string
	AllowInsecureClusters bool
	// InstallationID is empty for the default, the UID of the hub's kube-system.
	InstallationID string

	ReplacePods bool

	AdoptWithin, GracePeriod, BrakePeriod, Settle, TeardownTimeout time.Duration
}

// Default is what Berth does with no flag.
func Default() *Settings {
	return &Settings{
		ArgoCD: true, ArgoNamespace: "argocd", Namespace: cmp.Or(os.Getenv("POD_NAMESPACE"), DefaultNamespace),
		SourceNamespaces: []string{DefaultNamespace}, Projects: []string{"*"}, ReplacePods: true,
		AdoptWithin: 10 * time.Minute, BrakePeriod: time.Hour, Settle: 10 * time.Minute, TeardownTimeout: 10 * time.Minute,
	}
}

// Bind adds the flags, with the current values as their defaults.
func (s *Settings) Bind(flags *pflag.FlagSet) {
	BoolVar(flags, &s.ArgoCD, "argocd",
		"Serve Argo CD Applications; false leaves only the rules that select namespaces")
	flags.Var(&namespaceValue{&s.ArgoNamespace}, "argocd-namespace",
		"Namespace of Argo CD's projects, settings and cluster Secrets")
	flags.Var(&namespaceValue{&s.Namespace}, "berth-namespace",
		"Berth's own namespace, which holds its Lease and what it remembers of sources and clusters; in a Pod, $POD_NAMESPACE")
	flags.Var(&listValue{into: &s.LocalServers, read: parseServers}, "local-servers",
		"Other servers (URLs or ARNs) under which Argo CD knows this cluster")
	flags.Var(&listValue{into: &s.SourceNamespaces, given: &s.ExplicitSources, read: parseNamespaces}, "source-namespaces",
		"Namespaces in which a labelled Secret or ConfigMap is shared; without this flag, only Berth's own")
	flags.Var(&listValue{into: &s.Compat, read: parseCompat}, "compat",
		"Also serve another copier's labels: deckhouse")
	flags.Var(&listValue{into: &s.Projects, read: parseProjects}, "projects",
		"AppProjects whose Applications may claim a namespace (names or globs)")
	flags.Var(&listValue{into: &s.Protected, read: parse.NamespaceGlobs}, "protected-namespaces",
		"Further namespaces that are never claimed or deleted (names or globs)")
	flags.Var(&listValue{into: &s.ManageNamespacesFor, read: parse.Globs}, "manage-namespaces-for",
		"AppProjects whose namespaces Berth creates and deletes although they do not permit the Namespace kind (names or globs)")
	flags.Var(&listValue{into: &s.Clusters, read: parse.ClusterGlobs}, "clusters",
		"Argo CD's other clusters to serve (names or globs; PROJECT/NAME for one that belongs to a project)")
	flags.Var(&listValue{into: &s.ClusterCommands, read: parseCommands}, CommandsFlag,
		"Login commands that a cluster Secret may name, each as NAME=PATH, or NAME=PATH;ARGUMENT;... to fix its arguments")
	BoolVar(flags, &s.AllowInsecureClusters, "allow-insecure-clusters",
		"Also serve a cluster whose Secret turns the check of its certificate off, or has an http:// server")
	flags.Var(&installationValue{&s.InstallationID}, "installation-id",
		"Name of this Berth in its marks on other clusters; without it, the UID of the hub's kube-system")
	BoolVar(flags, &s.ReplacePods, "replace-pods",
		"Delete a Pod that fails to pull because it came before its pull secret, if a controller will make it again")
	DurationVar(flags, &s.AdoptWithin, "adopt-within",
		"Own a namespace that was created this close to its Application or its claim; 0 owns only those that Berth creates")
	DurationVar(flags, &s.GracePeriod, "grace-period",
		"Wait this long before deleting a namespace, unless its Application says otherwise")
	DurationVar(flags, &s.BrakePeriod, "brake-period",
		"Wait this long before deleting a namespace of an ApplicationSet that still holds a volume; 0 turns the brake off")
	DurationVar(flags, &s.Settle, "settle",
		"Wait this long after an Application vanishes, for a missing AppProject or cluster to return, or for another user to leave a namespace")
	DurationVar(flags, &s.TeardownTimeout, "teardown-timeout",
		"Stop waiting for a stuck namespace or a dead sync after this long; 0 waits for ever")
}

// Sources are the namespaces in which a share label counts. Without the flag that is
// Berth's own alone, unless it is default, where too many people may write a Secret.
func (s *Settings) Sources() []string {
	switch {
	case s.ExplicitSources:
		return s.SourceNamespaces
	case s.Namespace == "default":
		return nil
	}
	return []string{s.Namespace}
}

// OpenedProjects are those that the flags name other than by a lone star.
func (s *Settings) OpenedProjects() parse.Patterns {
	return slices.DeleteFunc(slices.Concat(s.Projects, s.ManageNamespacesFor), func(pattern string) bool { return strings.Trim(pattern, "*") == "" })
}

// Deckhouse reports whether secret-copier's sources are served.
func (s *Settings) Deckhouse() bool { return slices.Contains(s.Compat, deckhouse) }

// Logins says which ways to log in to another cluster are permitted.
func (s *Settings) Logins(cluster parse.Cluster) login.Policy {
	policy := login.Policy{Commands: map[string]string{}, AllowInsecure: s.AllowInsecureClusters}
	// A project can also name its cluster like a glob.
	name := strings.ToLower(cluster.String())
	if cluster.Project != "" && (!slices.Contains(s.Clusters, name) || strings.ContainsAny(name, `*?[\`)) {
		policy.WhyNoCommands = "Berth's own token would go to a server that the project has chosen; " +
			"if you trust that, list the cluster in --clusters by its whole name, and not by a glob"
	}
	for _, entry := range s.ClusterCommands {
		name, path, _ := strings.Cut(entry, "=")
		policy.Commands[name] = path
	}
	return policy
}

// Policy is the part that the planner reads.
func (s *Settings) Policy() *plan.Policy {
	system := []string{"default", "kube-*", s.ArgoNamespace, s.Namespace, DefaultNamespace}
	return &plan.Policy{
		Projects:    s.Projects,
		Protected:   slices.Concat(system, s.SourceNamespaces, s.Protected),
		AdoptWithin: s.AdoptWithin, GracePeriod: s.GracePeriod, BrakePeriod: s.BrakePeriod,
		Settle: s.Settle, TeardownTimeout: s.TeardownTimeout, ReplacePods: s.ReplacePods, IgnoresArgoCD: !s.ArgoCD,
	}
}
