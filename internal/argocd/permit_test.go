package argocd_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
)

type (
	destinations = []argocd.Destination
	kinds        = []argocd.ResourcePattern
)

// scene starts as an Application whose project permits everything.
type scene struct {
	argocd.Config
	app             argocd.Application
	project, global *argocd.AppProjectSpec
}

func newScene() *scene {
	project := &argocd.AppProject{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: map[string]string{"tier": "preview"}},
		Spec: argocd.AppProjectSpec{
			Destinations:             destinations{{Server: "*", Namespace: "*"}},
			ClusterResourceWhitelist: kinds{{Group: "*", Kind: "*"}},
		},
	}
	global := &argocd.AppProject{ObjectMeta: metav1.ObjectMeta{Name: "global"}}
	return &scene{
		Config: argocd.Config{
			Namespace: "argocd",
			Projects:  map[string]*argocd.AppProject{"web": project, "global": global},
			Settings:  setting("globalProjects", "[{projectName: global, labelSelector: {matchLabels: {tier: preview}}}]"),
		},
		app: argocd.Application{
			ObjectMeta: metav1.ObjectMeta{Namespace: "argocd"},
			Spec:       argocd.ApplicationSpec{Project: "web", Destination: argocd.Destination{Server: here, Namespace: "pr-1"}},
		},
		project: &project.Spec,
		global:  &global.Spec,
	}
}

func TestPermitChecksTheDestination(t *testing.T) {
	const permitted, forbidden = "", `does not permit namespace "pr-1"`
	only := func(entries ...argocd.Destination) func(*scene) {
		return func(s *scene) { s.project.Destinations = entries }
	}
	also := func(entry argocd.Destination) func(*scene) {
		return func(s *scene) { s.project.Destinations = append(s.project.Destinations, entry) }
	}
	admit := func(patterns ...string) func(*scene) {
		return func(s *scene) { s.app.Namespace, s.project.SourceNamespaces = "team-a", patterns }
	}
	onlyGlobally := func(globalProjects string) func(*scene) {
		return func(s *scene) {
			s.project.Destinations, s.global.Destinations = nil, s.project.Destinations
			s.Settings = setting("globalProjects", globalProjects)
		}
	}
	// These refusals come from a missing AppProject.
	uncertain := map[string]bool{"missing project": true, "blank project": true, "global grant after a lost one": true}
	// This one is for a destination that has a cluster Secret.
	registered := map[string]bool{"namespace outside one of two Secrets": true, "project's own cluster": true, "project's own name for the hub": true}

	for name, test := range map[string]struct {
		change  func(*scene)
		refusal string
	}{
		"glob":                               {only(argocd.Destination{Server: here, Namespace: "{pr,mr}-*"}), permitted},
		"cluster's name for a server":        {only(argocd.Destination{Name: "in-cluster", Namespace: "pr-1"}), permitted},
		"negation fits the rest":             {only(argocd.Destination{Server: "*", Namespace: "!kube-*"}), permitted},
		"no destinations":                    {only(), forbidden},
		"other namespace":                    {only(argocd.Destination{Server: "*", Namespace: "pr"}), forbidden},
		"malformed glob":                     {only(argocd.Destination{Server: "*", Namespace: "pr-["}), forbidden},
		"denied namespace":                   {also(argocd.Destination{Server: "*", Namespace: "!pr-*"}), forbidden},
		"denied namespace on a name":         {also(argocd.Destination{Name: "in-cluster", Namespace: "!pr-*"}), forbidden},
		"denied namespace elsewhere":         {also(argocd.Destination{Server: elsewhere, Namespace: "!pr-*"}), permitted},
		"denied server beside a name":        {only(argocd.Destination{Name: "*", Server: "!" + here, Namespace: "*"}), forbidden},
		"denied server in another namespace": {also(argocd.Destination{Server: "!" + here, Namespace: "prod"}), permitted},
		"denied server beside a bad pattern": {also(argocd.Destination{Server: "!" + here, Namespace: "!pr-["}), forbidden},
		"denied namespace on a bad pattern":  {also(argocd.Destination{Server: "!https://[", Namespace: "!pr-*"}), forbidden},
		"denied namespace on open braces":    {also(argocd.Destination{Server: "{https://*", Namespace: "!pr-*"}), forbidden},
		"bad pattern beside a good entry":    {also(argocd.Destination{Server: "*", Namespace: "!pr-["}), permitted},
		"denied name beside a server":        {only(argocd.Destination{Name: "!in-cluster", Server: "*", Namespace: "*"}), forbidden},
		"denied name in another namespace":   {also(argocd.Destination{Name: "!in-cluster", Namespace: "prod"}), "as Argo CD does before 3.6"},

		"missing project": {func(s *scene) { s.app.Spec.Project = "gone" }, `"gone" does not exist`},
		"blank project":   {func(s *scene) { s.app.Spec.Project = "" }, `"default" does not exist`},
		"remote server":   {func(s *scene) { s.app.Spec.Destination.Server = elsewhere }, "another cluster"},

		"own namespace by glob":       {admit("team-*"), permitted},
		"own namespace by expression": {admit("/^(?!kube).*$/"), permitted},
		"own namespace not admitted":  {admit("team-b", "/", "//", "/(/"), "sourceNamespaces"},

		"global grant":                  {onlyGlobally("[{projectName: global}]"), permitted},
		"global grant for others":       {onlyGlobally("[{projectName: global, labelSelector: {matchLabels: {tier: prod}}}]"), forbidden},
		"global grant after a lost one": {onlyGlobally("[{projectName: gone}, {projectName: global}]"), forbidden},
		"global denial":                 {func(s *scene) { s.global.Destinations = destinations{{Server: "*", Namespace: "!pr-1"}} }, forbidden},
		"unreadable global projects":    {onlyGlobally("{"), "globalProjects in argocd-cm"},
		"unreadable global selector":    {onlyGlobally("[{projectName: global, labelSelector: {matchExpressions: [{key: a, operator: Near}]}}]"), "Near"},

		"project's own cluster": {func(s *scene) {
			*s.project = argocd.AppProjectSpec{PermitOnlyProjectScopedClusters: true}
			s.Clusters = []argocd.Cluster{{Name: "home", Server: here, Project: "web"}}
		}, "grants nothing"},
		"project's own name for the hub": {func(s *scene) {
			s.project.Destinations = destinations{{Name: "web-*", Namespace: "*"}}
			s.Clusters = []argocd.Cluster{{Name: "web-hub", Server: here, Project: "web"}}
		}, "grants nothing"},
		"project's own cluster with a glob for a URL": {func(s *scene) {
			s.project.Destinations, s.Clusters = nil, []argocd.Cluster{{Name: "any", Server: "*", Project: "web"}}
		}, forbidden},
		"project's own cluster with the hub's name": {func(s *scene) {
			s.project.PermitOnlyProjectScopedClusters = true
			s.Clusters = []argocd.Cluster{{Name: "in-cluster", Server: elsewhere, Project: "web"}}
		}, "only its own clusters"},
		"project's own cluster beside a destination": {func(s *scene) { s.Clusters = []argocd.Cluster{{Name: "home", Server: here, Project: "web"}} }, permitted},
		"not the project's own cluster":              {func(s *scene) { s.project.PermitOnlyProjectScopedClusters = true }, "only its own clusters"},
		"project with a broken cluster": {func(s *scene) {
			s.Clusters = []argocd.Cluster{argocd.ClusterFromSecret(clusterSecret(map[string]string{"server": elsewhere, "project": "web", "config": "[]"}))}
		}, "JSON"},
		"namespace outside one of two Secrets": {func(s *scene) {
			s.Clusters = []argocd.Cluster{{Name: "a", Server: here}, {Name: "b", Server: here, Namespaces: []string{"prod"}}}
		}, "does not manage"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			test.change(s)
			got := s.Permit(&s.app)
			if !strings.Contains(got.Refusal, test.refusal) || (got.Refusal == "") != (test.refusal == permitted) {
				t.Errorf("got the refusal %q, want %q", got.Refusal, test.refusal)
			}
			want := argocd.Permission{Refusal: got.Refusal, Uncertain: uncertain[name], Registered: registered[name], BadPattern: got.BadPattern}
			if got.Refusal != "" && got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestPermitChecksEachKind(t *testing.T) {
	everything := argocd.Permission{Namespace: true, Secrets: true, ConfigMaps: true, ServiceAccounts: true, Pods: true}
	noNamespace := argocd.Permission{Secrets: true, ConfigMaps: true, ServiceAccounts: true, Pods: true}
	noSecrets := argocd.Permission{Namespace: true, ConfigMaps: true, ServiceAccounts: true, Pods: true}
	noConfigMaps := argocd.Permission{Namespace: true, Secrets: true, ServiceAccounts: true, Pods: true}
	onlyAccounts := argocd.Permission{Namespace: true, ServiceAccounts: true}
	namespaces := func(name string) kinds { return kinds{{Kind: "Namespace", Name: name}} }
	registered := func(p argocd.Permission) argocd.Permission {
		p.Registered = true
		return p
	}
	limitCluster := func(clusterResources bool) func(*scene) {
		return func(s *scene) {
			s.Clusters = []argocd.Cluster{{Name: "home", Server: here, Namespaces: []string{"pr-1"}, ClusterResources: clusterResources}}
		}
	}

	for name, test := range map[string]struct {
		change func(*scene)
		want   argocd.Permission
	}{
		"no cluster resources":       {func(s *scene) { s.project.ClusterResourceWhitelist = nil }, noNamespace},
		"Namespace of another group": {func(s *scene) { s.project.ClusterResourceWhitelist = kinds{{Group: "x", Kind: "Namespace"}} }, noNamespace},
		"allowed name":               {func(s *scene) { s.project.ClusterResourceWhitelist = namespaces("pr-*") }, everything},
		"other allowed name":         {func(s *scene) { s.project.ClusterResourceWhitelist = namespaces("team-*") }, noNamespace},
		"denied name":                {func(s *scene) { s.project.ClusterResourceBlacklist = namespaces("pr-*") }, noNamespace},
		"other denied name":          {func(s *scene) { s.project.ClusterResourceBlacklist = namespaces("kube-*") }, everything},
		"Namespace denied globally":  {func(s *scene) { s.global.ClusterResourceBlacklist = namespaces("") }, noNamespace},
		"Secrets denied":             {func(s *scene) { s.project.NamespaceResourceBlacklist = kinds{{Kind: "Sec*"}} }, noSecrets},
		"global list limits":         {func(s *scene) { s.global.NamespaceResourceWhitelist = kinds{{Kind: "ServiceAccount"}} }, onlyAccounts},
		"ConfigMaps denied":          {func(s *scene) { s.project.NamespaceResourceBlacklist = kinds{{Kind: "ConfigMap"}} }, noConfigMaps},
		"empty list permits nothing": {func(s *scene) { s.project.NamespaceResourceWhitelist = kinds{} }, argocd.Permission{Namespace: true}},
		"empty global list":          {func(s *scene) { s.global.NamespaceResourceWhitelist = kinds{} }, everything},
		"namespaced cluster":         {limitCluster(false), registered(noNamespace)},
		"with cluster resources":     {limitCluster(true), registered(everything)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			test.change(s)
			if got := s.Permit(&s.app); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestPermitLeavesTheSharedProjectAlone(t *testing.T) {
	s := newScene()
	roomy := make(destinations, 2)
	s.project.Destinations, s.global.Destinations = roomy[:1], s.project.Destinations

	if got := s.Permit(&s.app); got.Refusal != "" {
		t.Fatal(got.Refusal)
	}
	if roomy[1] != (argocd.Destination{}) {
		t.Errorf("merging wrote %+v into the project's array", roomy[1])
	}
}

func BenchmarkPermit(b *testing.B) {
	s := newScene()
	s.project.Destinations = destinations{{Server: here, Namespace: "pr-*"}}
	s.global.Destinations = destinations{{Server: "*", Namespace: "!kube-*"}}
	for b.Loop() {
		s.Permit(&s.app)
	}
}
