// Package permission_test compares Berth's project and destination checks with
// Argo CD's own, over generated installations. It needs no cluster.
package permission_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/sirupsen/logrus"

	"github.com/berth-dev/berth/internal/argocd"
)

var (
	firstSeed = flag.Uint64("seed", 1, "seed of the first generated installation")
	seeds     = flag.Uint64("seeds", 120, "number of generated installations")
)

const (
	bothPermit = "both permit"
	bothRefuse = "both refuse"
	ambiguous  = "two Secrets for one URL"
)

func TestBerthPermitsWhatArgoCDPermits(t *testing.T) {
	logrus.SetOutput(io.Discard) // Argo CD logs each malformed pattern.
	outcomes := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			compareInstallation(t, generator{rand.New(rand.NewPCG(seed, 0))}, outcomes)
		})
	}
	for _, outcome := range append(slices.Sorted(maps.Keys(stricter)), bothPermit, bothRefuse, ambiguous) {
		t.Logf("%6d  %s", outcomes[outcome], outcome)
		if outcomes[outcome] == 0 {
			t.Errorf("the generator never reached %q", outcome)
		}
	}
}

func compareInstallation(t *testing.T, g generator, outcomes map[string]int) {
	argo := newOracle(t.Context(), g.settings(), upTo(g, 3, g.clusterSecret))
	berth := &argocd.Config{
		Namespace: argoNamespace,
		Settings:  argocd.SettingsFromConfigMap(argo.configMap),
		Projects:  map[string]*argocd.AppProject{},
	}
	// --local-servers is an administrator's word that Argo CD has this cluster under a URL.
	if argo.secretsFor(external) > 0 {
		berth.LocalServers = []string{external}
	}
	for _, secret := range argo.secrets {
		berth.Clusters = append(berth.Clusters, argocd.ClusterFromSecret(secret))
	}

	for range 100 {
		for _, name := range []string{"web", "default", "global"} {
			project := g.project(name)
			if err := argo.projects.Update(project); err != nil {
				t.Fatal(err)
			}
			berth.Projects[name] = reread[argocd.AppProject](t, project)
			if list := project.Spec.NamespaceResourceWhitelist; list != nil && len(list) == 0 {
				// Argo CD's type omits an empty list, but kubectl stores one.
				berth.Projects[name].Spec.NamespaceResourceWhitelist = []argocd.ResourcePattern{}
			}
		}
		for range 10 {
			app := g.application()
			outcome, err := compare(t.Context(), argo, app, berth, reread[argocd.Application](t, app))
			if err != nil {
				projects, _ := json.Marshal(berth.Projects)
				t.Fatalf("%v\nApplication in %s: %+v\nclusters: %+v\nsettings: %q\nprojects: %s",
					err, app.Namespace, app.Spec, berth.Clusters, argo.configMap.Data, projects)
			}
			outcomes[outcome]++
		}
	}
}

// compare names the way in which the two answers agree, or says how they do not.
func compare(ctx context.Context, argo *oracle, app *argov1.Application, berth *argocd.Config, trimmed *argocd.Application) (string, error) {
	cluster := argo.resolve(ctx, app.Spec.Destination)
	locality, _ := berth.Locate(trimmed.Spec.Destination)
	if local := cluster != nil && isLocal(cluster); locality != argocd.Unresolved && local != (locality == argocd.Local) {
		return "", fmt.Errorf("got locality %v, but Argo CD resolves the destination to %+v", locality, cluster)
	}

	// Argo CD has nothing to compare with the fields that say why Berth decided so.
	permission := berth.Permit(trimmed)
	got := argocd.Permission{
		Refusal: permission.Refusal, Namespace: permission.Namespace, Secrets: permission.Secrets, ServiceAccounts: permission.ServiceAccounts,
	}
	mustRefuse := func(outcome string) (string, error) {
		if got.Refusal == "" || got != (argocd.Permission{Refusal: got.Refusal}) {
			return "", fmt.Errorf("got %+v, want a refusal: %s", got, outcome)
		}
		return outcome, nil
	}
	project := argo.admit(ctx, app)
	if project == nil || cluster == nil || !manages(cluster, app.Spec.Destination.Namespace) {
		return mustRefuse(bothRefuse)
	}

	want := kinds(project, cluster)
	twoReadings := app.Spec.Destination.Name == "in-cluster" && argo.secretsFor(here) == 0 && locality == argocd.Local &&
		slices.ContainsFunc(berth.Clusters, func(c argocd.Cluster) bool { return c.Name == "in-cluster" })
	if (argo.secretsFor(cluster.Server) > 1 || twoReadings) && isLocal(cluster) {
		// Argo CD uses either registration, so Berth wants both to agree.
		if (got.Namespace && !want.Namespace) || (got.Secrets && !want.Secrets) || (got.ServiceAccounts && !want.ServiceAccounts) {
			return "", fmt.Errorf("got %+v, want at most %+v", got, want)
		}
		return ambiguous, nil
	}
	project, err := argo.withoutOwnClusters(project.Name)
	if err != nil {
		return "", err
	}
	// A project chooses the name of its own registration, so Berth also tries the hub's usual one.
	renamed := cluster.DeepCopy()
	if cluster.Project == project.Name {
		renamed.Name = "in-cluster"
	}
	for _, reason := range slices.Sorted(maps.Keys(stricter)) {
		if stricter[reason](admitted{argo, app, project, cluster}) || stricter[reason](admitted{argo, app, project, renamed}) {
			return mustRefuse(reason)
		}
	}
	if got != want {
		return "", fmt.Errorf("got %+v, want %+v", got, want)
	}
	return bothPermit, nil
}

// reread passes an object through JSON, as the API server would hand it to Berth.
func reread[To argocd.Application | argocd.AppProject, From argov1.Application | argov1.AppProject](t *testing.T, from *From) *To {
	t.Helper()
	text, err := json.Marshal(from)
	if err != nil {
		t.Fatal(err)
	}
	var to To
	if err := json.Unmarshal(text, &to); err != nil {
		t.Fatal(err)
	}
	return &to
}
