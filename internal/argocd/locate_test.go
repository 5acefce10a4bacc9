package argocd_test

import (
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/argocd"
)

const (
	here      = argocd.InClusterServer
	elsewhere = "https://prod.example.com"
	external  = "https://this.example.com"
	localARN  = "arn:aws:eks:eu-west-1:111122223333:cluster/this"
)

func clusterSecret(data map[string]string) *corev1.Secret {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	for key, value := range data {
		secret.Data[key] = []byte(value)
	}
	return secret
}

func setting(key, value string) argocd.Settings {
	return argocd.SettingsFromConfigMap(&corev1.ConfigMap{Data: map[string]string{key: value}})
}

func TestClusterFromSecretKeepsTheLimitsAndNoCredential(t *testing.T) {
	got := argocd.ClusterFromSecret(clusterSecret(map[string]string{
		"name": "prod", "server": elsewhere + "//", "project": "web",
		"namespaces": " a, b ,,", "clusterResources": "true", "config": `{"bearerToken":"token"}`,
	}))
	want := argocd.Cluster{Name: "prod", Server: elsewhere, Project: "web", Namespaces: []string{"a", "b"}, ClusterResources: true}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLocate(t *testing.T) {
	type clusters = []argocd.Cluster
	named := func(name string) argocd.Destination { return argocd.Destination{Name: name} }
	at := func(server string) argocd.Destination { return argocd.Destination{Server: server} }
	prod := argocd.Cluster{Name: "prod", Server: elsewhere}
	renamed := argocd.Cluster{Name: "home", Server: here}
	impostor := argocd.Cluster{Name: "in-cluster", Server: elsewhere}
	alias := argocd.Cluster{Name: "in-cluster", Server: external}
	broken := argocd.ClusterFromSecret(clusterSecret(map[string]string{"name": "home", "server": here, "config": "{"}))

	for name, test := range map[string]struct {
		destination argocd.Destination
		clusters    clusters
		settings    argocd.Settings
		want        argocd.Locality
		cause       string
	}{
		"built-in URL":                   {destination: at(here), want: argocd.Local},
		"built-in name":                  {destination: named("in-cluster"), settings: argocd.SettingsFromConfigMap(nil), want: argocd.Local},
		"built-in name with a Secret":    {destination: named("in-cluster"), clusters: clusters{{Name: "in-cluster", Server: here}}, want: argocd.Local},
		"new name":                       {destination: named("home"), clusters: clusters{renamed}, want: argocd.Local},
		"old name after a rename":        {destination: named("in-cluster"), clusters: clusters{renamed}, want: argocd.Unresolved, cause: "renames"},
		"name given away":                {destination: named("in-cluster"), clusters: clusters{impostor}, want: argocd.Unresolved, cause: "versions differ"},
		"name given away after a rename": {destination: named("in-cluster"), clusters: clusters{impostor, renamed}, want: argocd.Remote, cause: "another cluster"},
		"name given to a local server":   {destination: named("in-cluster"), clusters: clusters{alias}, want: argocd.Local},
		"name given to a local ARN":      {destination: named("in-cluster"), clusters: clusters{{Name: "in-cluster", Server: localARN}}, settings: setting("cluster.inClusterEnabled", "false"), want: argocd.Local},
		"name given to another ARN":      {destination: named("in-cluster"), clusters: clusters{{Name: "in-cluster", Server: localARN + "-not"}}, want: argocd.Unresolved, cause: "--local-servers"},
		"name given to local and remote": {destination: named("in-cluster"), clusters: clusters{alias, impostor}, want: argocd.Unresolved, cause: "versions differ"},
		"local ARN":                      {destination: at(localARN), want: argocd.Local},
		"another ARN":                    {destination: at(localARN + "-not"), want: argocd.Remote, cause: "--local-servers"},
		"remote name":                    {destination: named("prod"), clusters: clusters{prod}, want: argocd.Remote, cause: `"prod"`},
		"remote URL":                     {destination: at(elsewhere), clusters: clusters{prod}, want: argocd.Remote, cause: "--local-servers"},
		"local server":                   {destination: named("self"), clusters: clusters{{Name: "self", Server: external}}, want: argocd.Local},
		"unregistered local server":      {destination: at(external), want: argocd.Local},
		"unknown URL":                    {destination: at(elsewhere), want: argocd.Remote, cause: "another cluster"},
		"unknown name":                   {destination: named("a\nb"), want: argocd.Unresolved, cause: `"a\nb"`},
		"name used twice":                {destination: named("prod"), clusters: clusters{prod, {Name: "prod", Server: here}}, want: argocd.Unresolved, cause: "2 clusters"},
		"name and server":                {destination: argocd.Destination{Name: "in-cluster", Server: here}, want: argocd.Unresolved, cause: "both"},
		"no cluster":                     {want: argocd.Unresolved, cause: "neither"},
		"trailing slash":                 {destination: at(here + "/"), want: argocd.Unresolved, cause: "slash"},
		"another spelling":               {destination: at(here + ":443"), clusters: clusters{{Name: "x", Server: here + ":443"}}, want: argocd.Unresolved, cause: "looks like"},
		"Secret without a name":          {destination: at(here), clusters: clusters{{Server: here}}, want: argocd.Unresolved, cause: "no name"},
		"Secret without a server":        {destination: named("x"), clusters: clusters{{Name: "x"}}, want: argocd.Unresolved, cause: "no cluster at"},
		"Secret with a broken config":    {destination: at(here), clusters: clusters{broken}, want: argocd.Unresolved, cause: "JSON"},
		"turned off":                     {destination: at(here), settings: setting("cluster.inClusterEnabled", "false"), want: argocd.Unresolved, cause: "cluster.inClusterEnabled"},
		"turned on":                      {destination: at(here), settings: setting("cluster.inClusterEnabled", "true"), want: argocd.Local},
	} {
		t.Run(name, func(t *testing.T) {
			config := argocd.Config{LocalServers: []string{external + "/", localARN}, Clusters: test.clusters, Settings: test.settings}
			got, cause := config.Locate(test.destination)
			if got != test.want || !strings.Contains(cause, test.cause) || (cause == "") != (got == argocd.Local) {
				t.Errorf("got %v, %q; want %v and a cause with %q", got, cause, test.want, test.cause)
			}
		})
	}
}

func TestAProjectMustPermitEachReadingOfTheNameInCluster(t *testing.T) {
	for name, test := range map[string]struct {
		registered string
		permitted  []string
		want       bool
	}{
		"both servers":               {registered: external, permitted: []string{here, external}, want: true},
		"only the Secret's URL":      {registered: external, permitted: []string{external}},
		"only the built-in URL":      {registered: external, permitted: []string{here}},
		"an ARN has one reading":     {registered: localARN, permitted: []string{localARN}, want: true},
		"an ARN is not the built-in": {registered: localARN, permitted: []string{here}},
	} {
		t.Run(name, func(t *testing.T) {
			project := &argocd.AppProject{}
			for _, server := range test.permitted {
				project.Spec.Destinations = append(project.Spec.Destinations, argocd.Destination{Server: server, Namespace: "*"})
			}
			config := argocd.Config{
				LocalServers: []string{test.registered},
				Clusters:     []argocd.Cluster{{Name: "in-cluster", Server: test.registered}},
				Projects:     map[string]*argocd.AppProject{"web": project},
			}
			app := &argocd.Application{Spec: argocd.ApplicationSpec{Project: "web", Destination: argocd.Destination{Name: "in-cluster", Namespace: "pr-1"}}}
			refusal := config.Permit(app).Refusal
			if (refusal == "") != test.want {
				t.Errorf("got refusal %q, want permitted: %t", refusal, test.want)
			}
		})
	}
}
