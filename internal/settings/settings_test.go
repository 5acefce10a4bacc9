package settings_test

import (
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/settings"
)

func read(args ...string) (*settings.Settings, *pflag.FlagSet, error) {
	s, flags := settings.Default(), pflag.NewFlagSet("berth", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	s.Bind(flags)
	return s, flags, flags.Parse(args)
}

func TestTheDefaults(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "")
	_, flags, _ := read()
	got := map[string]string{}
	flags.VisitAll(func(f *pflag.Flag) { got[f.Name] = f.DefValue })
	want := map[string]string{
		"argocd": "true", "argocd-namespace": "argocd", "berth-namespace": "berth-system", "local-servers": "",
		"source-namespaces": "berth-system", "compat": "", "projects": "*", "protected-namespaces": "",
		"adopt-within": "10m", "grace-period": "0", "settle": "10m", "teardown-timeout": "10m",
		"brake-period": "1h", "manage-namespaces-for": "",
		"clusters": "", "cluster-commands": "", "allow-insecure-clusters": "false", "installation-id": "", "replace-pods": "true",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFlagsAreReadAsPeopleTypeThem(t *testing.T) {
	got, _, err := read("--argocd=No", "--argocd-namespace= GitOps ", "--berth-namespace=ops", "--compat=Deckhouse,",
		"--projects=Previews, team-*,", "--projects=more", "--source-namespaces=a\r\nB\r\n", "--protected-namespaces=prod-* db",
		"--local-servers=https://A.example.com:6443,", "--adopt-within=0", "--grace-period=1d", "--settle=90 s", "--teardown-timeout=1H")
	want := &settings.Settings{
		ArgoNamespace: "gitops", Namespace: "ops", Compat: []string{"deckhouse"}, Projects: []string{"previews", "team-*", "more"},
		SourceNamespaces: []string{"a", "b"}, ExplicitSources: true, Protected: []string{"prod-*", "db"}, LocalServers: []string{"https://A.example.com:6443"},
		GracePeriod: 24 * time.Hour, BrakePeriod: time.Hour, Settle: 90 * time.Second, TeardownTimeout: time.Hour, ReplacePods: true,
	}
	if err != nil || !reflect.DeepEqual(got, want) || !got.Deckhouse() {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if p := got.Policy(); p.AdoptWithin != 0 || p.GracePeriod != want.GracePeriod || p.Settle != want.Settle ||
		p.TeardownTimeout != want.TeardownTimeout || !p.Projects.Match("team-a") || p.Projects.Match("default") {
		t.Errorf("the policy is %+v", p)
	}
}

func TestALocalServerIsAnyTextThatArgoCDHasAsAServer(t *testing.T) {
	want := []string{"arn:aws:eks:eu-west-1:111122223333:cluster/Previews", "cluster.example.com:6443", "https://cluster.example.com"}
	got, _, err := read("--local-servers=" + strings.Join(want, ", "))
	if err != nil || !reflect.DeepEqual(got.LocalServers, want) {
		t.Errorf("got %q, %v; want %q", got.LocalServers, err, want)
	}
}

func TestABadFlagIsNamedWithItsCure(t *testing.T) {
	for arg, cure := range map[string]string{
		"--argocd=maybe":                 "use true",
		"--argocd-namespace=":            "letters, digits and dashes",
		"--source-namespaces=team-*":     "no glob",
		"--projects=,":                   "or * for all",
		"--protected-namespaces=prod-.*": "not a regular expression",
		"--compat=reflector":             "the only choice is deckhouse",
		"--settle=10":                    "a number and a unit",
		"--grace-period=-1h":             "a number and a unit",
	} {
		flag, _, _ := strings.Cut(arg, "=")
		if _, _, err := read(arg); err == nil || !strings.Contains(err.Error(), flag) || !strings.Contains(err.Error(), cure) {
			t.Errorf("%s: error = %v, want one with %q", arg, err, cure)
		}
	}
}

func TestADurationIsShownAsItCanBeTyped(t *testing.T) {
	for _, text := range []string{"0", "500ms", "20s", "1m30s", "10m", "2h", "1h10m"} {
		if _, flags, err := read("--settle=" + text); err != nil || flags.Lookup("settle").Value.String() != text {
			t.Errorf("%s is shown as %s, %v", text, flags.Lookup("settle").Value, err)
		}
	}
}

func TestNoFlagTakesProtectionFromASystemNamespace(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "ops")
	s, _, err := read("--argocd-namespace=gitops", "--source-namespaces=platform", "--protected-namespaces=prod-*")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"default": true, "kube-node-lease": true, "gitops": true, "ops": true, "berth-system": true, "platform": true, "prod-eu": true,
		"preview": false, "kubeflow": false,
	} {
		if s.Policy().Protected.Match(name) != want {
			t.Errorf("%s is protected: %t, want %t", name, !want, want)
		}
	}
}

func TestOnlyBerthsOwnNamespaceIsASourceUnlessTheFlagSaysOtherwise(t *testing.T) {
	for args, want := range map[string]string{
		"--berth-namespace=berth-system":                         "berth-system",
		"--berth-namespace=ops":                                  "ops",
		"--berth-namespace=default":                              "",
		"--berth-namespace=ops --source-namespaces=berth-system": "berth-system",
		"--source-namespaces= --berth-namespace=ops":             "",
	} {
		got, _, err := read(strings.Fields(args)...)
		if err != nil || strings.Join(got.Sources(), ",") != want {
			t.Errorf("%s gives %v, %v; want %s", args, got.Sources(), err, want)
		}
	}
}

func TestAFlagOpensTheProjectsThatItNamesOtherThanByAStar(t *testing.T) {
	for args, want := range map[string]string{
		"":                           "",
		"--projects=*,shop":          "shop",
		"--manage-namespaces-for=**": "",
		"--projects=a --manage-namespaces-for=b*": "a,b*",
	} {
		got, _, err := read(strings.Fields(args)...)
		if err != nil || strings.Join(got.OpenedProjects(), ",") != want {
			t.Errorf("%s opens %v, %v; want %s", args, got.OpenedProjects(), err, want)
		}
	}
}

func TestAProjectsClusterMayUseALoginCommandOnlyUnderItsWholeName(t *testing.T) {
	s, _, err := read("--clusters=*,shop/*,shop/preview")
	if err != nil {
		t.Fatal(err)
	}
	for cluster, want := range map[parse.Cluster]bool{
		{Name: "east"}: true, {Project: "shop", Name: "Preview"}: true, {Project: "shop", Name: "other"}: false, {Project: "shop", Name: "*"}: false,
	} {
		if got := s.Logins(cluster).WhyNoCommands == ""; got != want {
			t.Errorf("%s may use a command: %t", cluster, got)
		}
	}
}
