package permission_test

import (
	"fmt"
	"math/rand/v2"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
)

// Nothing connects to these URLs; they are only compared.
const (
	here     = argocd.InClusterServer
	external = "https://this.example.com" // in --local-servers
	remote   = "https://prod.example.com"

	argoNamespace = "argocd"
)

// generator draws from small vocabularies, so that patterns and values often
// meet. A value listed twice is drawn twice as often.
type generator struct{ *rand.Rand }

func (g generator) pick(values ...string) string { return values[g.IntN(len(values))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func upTo[T any](g generator, most int, draw func() T) []T {
	var drawn []T
	for range g.IntN(most + 1) {
		drawn = append(drawn, draw())
	}
	return drawn
}

func (g generator) clusterSecret() *corev1.Secret {
	config := "{}"
	if g.oneIn(20) {
		config = "{"
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint("cluster-", g.Uint64()), Namespace: argoNamespace,
			Labels: map[string]string{argocd.SecretTypeLabel: "cluster"},
		},
		Data: map[string][]byte{
			"name":             []byte(g.pick("in-cluster", "in-cluster", "home", "home", "prod", "prod", "")),
			"server":           []byte(g.pick(here, here+"/", external, remote)),
			"project":          []byte(g.pick("", "web", "default")),
			"namespaces":       []byte(g.pick("", "", "pr-1, team-a", "pr-*")),
			"clusterResources": []byte(g.pick("", "true", "True")),
			"config":           []byte(config),
		},
	}
}

func (g generator) settings() *corev1.ConfigMap {
	var globalProjects string
	for range g.IntN(4) {
		globalProjects += fmt.Sprintf("- {projectName: %s, labelSelector: %s}\n",
			g.pick("global", "global", "default", "gone"),
			g.pick("{}", "{matchLabels: {tier: preview}}", "{matchExpressions: [{key: tier, operator: NotIn, values: [preview]}]}"))
	}
	if g.oneIn(20) {
		globalProjects = g.pick(unreadableGlobalProjects...)
	}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: argocd.SettingsName, Namespace: argoNamespace,
			Labels: map[string]string{"app.kubernetes.io/part-of": "argocd"},
		},
		Data: map[string]string{
			"globalProjects":           globalProjects,
			"cluster.inClusterEnabled": g.pick("", "", "", "", "", "true", "False", "false"),
		},
	}
}

var unreadableGlobalProjects = []string{"{", "[{projectName: global, labelSelector: {matchExpressions: [{key: a, operator: Near}]}}]"}

func (g generator) project(name string) *argov1.AppProject {
	project := &argov1.AppProject{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: argoNamespace, Labels: map[string]string{"tier": g.pick("preview", "prod")}},
		Spec: argov1.AppProjectSpec{
			SourceRepos:  []string{"*"},
			Destinations: upTo(g, 3, g.destinationPattern),
			SourceNamespaces: upTo(g, 2, func() string {
				return g.pick("*", "team-a", "team-*", "!team-a", "/^(?!team-a).*$/", "/-b/", "/(/", "//")
			}),
			ClusterResourceWhitelist:        upTo(g, 2, g.kindPattern),
			ClusterResourceBlacklist:        upTo(g, 1, g.kindPattern),
			NamespaceResourceWhitelist:      upTo(g, 1, g.kindPattern),
			NamespaceResourceBlacklist:      upTo(g, 1, g.kindPattern),
			PermitOnlyProjectScopedClusters: g.oneIn(6),
		},
	}
	if g.oneIn(10) {
		project.Spec.NamespaceResourceWhitelist = []metav1.GroupKind{}
	}
	return project
}

func (g generator) destinationPattern() argov1.ApplicationDestination {
	sometimesNegated := func(patterns ...string) string {
		return g.pick("", "", "", "", "", "!") + g.pick(patterns...)
	}
	return argov1.ApplicationDestination{
		Server:    sometimesNegated("", "*", "*", here, here+"/", remote, "https://*.example.com", "https://*", "["),
		Name:      sometimesNegated("", "", "", "*", "in-cluster", "home", "{home,prod}", "in-*"),
		Namespace: sometimesNegated("", "*", "*", "**", "pr-1", "pr-*", "pr-?", "pr-[!1]", "{pr,team}-*", `pr\-1`, "pr-[", "!pr-1", "pr-1,team-a"),
	}
}

func (g generator) kindPattern() metav1.GroupKind {
	return metav1.GroupKind{
		Group: g.pick("", "", "*", "apps", "?"),
		Kind:  g.pick("*", "Namespace", "Secret", "ServiceAccount", "Se*", "[NS]*", "secret", "{Secret,Namespace}", "[", ""),
	}
}

func (g generator) application() *argov1.Application {
	destination := argov1.ApplicationDestination{Namespace: g.pick("pr-1", "pr-2", "pr-10", "team-a", "")}
	byName := g.oneIn(2)
	if byName || g.oneIn(30) {
		destination.Name = g.pick("in-cluster", "in-cluster", "in-cluster", "home", "prod", "")
	}
	if !byName {
		destination.Server = g.pick(here, here, here, here, here+"/", external, remote)
	}
	return &argov1.Application{
		ObjectMeta: metav1.ObjectMeta{Name: "app", Namespace: g.pick(argoNamespace, argoNamespace, argoNamespace, "team-a", "team-b")},
		Spec: argov1.ApplicationSpec{
			Project:     g.pick("web", "web", "web", "web", "default", "", "gone"),
			Destination: destination,
			Source:      &argov1.ApplicationSource{RepoURL: "https://git.example.com/app", Path: "."},
		},
	}
}
