package rule_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/test/audience"
)

var annotationValues = map[string][]string{
	v1alpha1.AnnotationProjects:            {"shop", "shop,tenant"},
	v1alpha1.AnnotationApplicationSelector: {"team=web"},
	v1alpha1.AnnotationNamespaces:          {"team-*", "*"},
	v1alpha1.AnnotationNamespaceSelector:   {"team=web", "!team"},
	v1alpha1.AnnotationExcludeNamespaces:   {"team-b", "kube-*"},
	v1alpha1.AnnotationClusters:            {"east", "*"},
	v1alpha1.AnnotationTargetName:          {"registry"},
	v1alpha1.AnnotationServiceAccounts:     {"none"},
}

// misspell changes, drops or doubles one letter.
func misspell(random *rand.Rand, word string) string {
	i := random.IntN(len(word))
	return word[:i] + []string{"q", "", word[i:i+1] + word[i:i+1]}[random.IntN(3)] + word[i+1:]
}

// slips each spoil one annotation of a source, which has been taken off it.
var slips = map[string]func(random *rand.Rand, source *metav1.ObjectMeta, key, value string){
	"blank":    func(_ *rand.Rand, s *metav1.ObjectMeta, key, _ string) { s.Annotations[key] = " " },
	"dropped":  func(*rand.Rand, *metav1.ObjectMeta, string, string) {},
	"all lost": func(_ *rand.Rand, s *metav1.ObjectMeta, _, _ string) { clear(s.Annotations) },
	"a label":  func(_ *rand.Rand, s *metav1.ObjectMeta, key, value string) { s.Labels[key] = value },
	"a misspelt label": func(r *rand.Rand, s *metav1.ObjectMeta, key, value string) {
		s.Labels[v1alpha1.Prefix+misspell(r, strings.TrimPrefix(key, v1alpha1.Prefix))] = value
	},
	"misspelt": func(r *rand.Rand, s *metav1.ObjectMeta, key, value string) {
		domain, name, _ := strings.Cut(key, "/")
		s.Annotations[[]string{misspell(r, domain) + "/" + name, domain + "/" + misspell(r, name)}[r.IntN(2)]] = value
	},
	"another domain": func(r *rand.Rand, s *metav1.ObjectMeta, key, value string) {
		domains := []string{"berth.io/", "berth.com/", "berth/", "berth.dev.", "Berth.dev/", "secrets.berth.dev/"}
		s.Annotations[strings.Replace(key, v1alpha1.Prefix, domains[r.IntN(len(domains))], 1)] = value
	},
}

func TestNoSingleSlipInASourceWidensWhoGetsIt(t *testing.T) {
	keys := slices.Sorted(maps.Keys(annotationValues))
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		meant := pairs{}
		for range 1 + random.IntN(3) {
			key := keys[random.IntN(len(keys))]
			meant[key] = annotationValues[key][random.IntN(len(annotationValues[key]))]
		}
		before := rule.FromLabelled(rule.KindSecret, shared(meant))
		if before.Problem != nil {
			t.Fatalf("%v: %s", meant, before.Problem.Message)
		}
		for _, key := range slices.Sorted(maps.Keys(meant)) {
			for _, name := range slices.Sorted(maps.Keys(slips)) {
				source := shared(maps.Clone(meant))
				delete(source.Annotations, key)
				slips[name](random, source, key, meant[key])
				after := rule.FromLabelled(rule.KindSecret, source)
				// Only a loss needs the rule's past. Any other slip has to be caught in a new source too.
				if name == "dropped" || name == "all lost" {
					after.Inherit(before, nil)
				}
				isOnPurpose := name == "dropped" && len(meant) > 1 && after.Targets != nil && namesTargets(meant) == namesTargets(source.Annotations)
				if gained := audience.Of(after).Difference(audience.Of(before)); len(gained) > 0 && !isOnPurpose {
					t.Errorf("seed %d: with %s %s, %v also reaches %s", seed, key, name, meant, fmt.Sprint(gained.UnsortedList()[0]))
				}
			}
		}
	}
}

func namesTargets(annotations pairs) bool {
	return rule.FromLabelled(rule.KindSecret, shared(annotations)).NamedTargets
}

func TestKeysThatAreNoneOfBerthsBusinessStallNothing(t *testing.T) {
	source := shared(pairs{"example.com/projects": "a", "reloader.stakater.com/match": "true"})
	maps.Copy(source.Labels, pairs{"project": "shop", v1alpha1.LabelManaged: "true"})
	if problem := rule.FromLabelled(rule.KindSecret, source).Problem; problem != nil {
		t.Error(problem.Message)
	}
}

func TestASourcesAnnotationOnASecretSyncStallsIt(t *testing.T) {
	sync := &v1alpha1.SecretSync{
		ObjectMeta: metav1.ObjectMeta{Annotations: pairs{v1alpha1.AnnotationExcludeNamespaces: "prod"}},
		Spec:       v1alpha1.SecretSyncSpec{SourceNamespace: "a", SourceSecretName: "b", TargetNamespaces: []string{"*"}},
	}
	if r := rule.FromSecretSync(sync); r.Targets != nil || !strings.Contains(r.Problem.Message, "use the matching field of spec") {
		t.Errorf("got the targets %v and the problem %v", r.Targets, r.Problem)
	}
}

func TestAStoredRuleWithAnEmptyTargetGoesOnWithAWarning(t *testing.T) {
	for want, spec := range map[string]v1alpha1.SecretSyncSpec{
		`targetNamespaces: ["*"]`: {TargetNamespaceSelector: &metav1.LabelSelector{}},
		`{projects: ["*"]}`:       {TargetApplications: &v1alpha1.ApplicationTarget{}},
		"remove it":               {TargetApplications: &v1alpha1.ApplicationTarget{Projects: []string{"shop"}, Selector: &metav1.LabelSelector{}}},
	} {
		r := rule.FromSecretSync(&v1alpha1.SecretSync{Spec: spec})
		if len(audience.Of(r)) == 0 || r.Warning == nil || !strings.Contains(r.Warning.Message, want) {
			t.Errorf("got the Warning %v and the problem %v, want %q", r.Warning, r.Problem, want)
		}
	}
}

func TestALoneStarLeavesOutTheClustersOfProjects(t *testing.T) {
	for clusters, want := range map[string]bool{"*": false, "*/*": true, "tenant/*": true, "*, tenant/own": true} {
		r := rule.FromLabelled(rule.KindSecret, shared(pairs{v1alpha1.AnnotationClusters: clusters}))
		if got := r.Targets.SelectsCluster(audience.TenantCluster); got != want {
			t.Errorf("%s selects a project's cluster: %t", clusters, got)
		}
	}
}
