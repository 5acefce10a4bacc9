package migrate_test

import (
	"flag"
	"log"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/migrate"
	"github.com/berth-dev/berth/internal/rule"
)

// TestMain fixes the cases. -rapid.seed=0 tries others.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

var (
	names    = []string{"team", "team-a", "team-b", "team-ab", "my-team-a", "pr-1", "pr-42", "pr-1234567", "pr-x", "prod", "production", "dev"}
	patterns = []string{
		".*", "team-.*", "team-.+", "team-.", "team-*", "team", "team-a", "^team-[ab]$", "team-[a-z]+", "team-(a|b)", ".*-a",
		`pr-\d+`, "pr-[0-9]*", `pr\-\d`, "prod.*", "prod", "Prod", "(dev|pr-1)", "[^p].*", "team-ab?", " ",
	}
	selectors = []string{"", "env=dev", "env!=dev", "env in (dev,prod)", "!env", "env,size>1", "size=1,env=prod", "env in ("}
)

func secret(namespace string, annotations map[string]string, keys ...string) migrate.Object {
	return migrate.Object{Ref: rule.Ref{Kind: rule.KindSecret, Namespace: namespace, Name: "pull"}, Annotations: annotations, Keys: sets.New(keys...)}
}

func drawSource(t *rapid.T) migrate.Object {
	list := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(patterns), 0, 3), func(list []string) string { return strings.Join(list, ", ") })
	onOff, selector := rapid.SampledFrom([]string{"true", "True", "true", "false"}), rapid.SampledFrom(selectors)
	annotations := map[string]string{}
	maybe := func(key string, values *rapid.Generator[string]) {
		if rapid.Bool().Draw(t, "has "+key) {
			annotations[key] = values.Draw(t, key)
		}
	}
	tools := rapid.SampledFrom([]string{reflector, reflector, replicator, reflector + replicator}).Draw(t, "tools")
	if strings.Contains(tools, reflector) {
		for _, key := range []string{"reflection-allowed", "reflection-auto-enabled"} {
			annotations[reflector+key] = onOff.Draw(t, key)
		}
		for _, key := range []string{"reflection-allowed-namespaces", "reflection-auto-namespaces"} {
			maybe(reflector+key, list)
			maybe(reflector+key+"-selector", selector)
		}
	}
	if strings.Contains(tools, replicator) {
		maybe(replicator+"replicate-to", list)
		maybe(replicator+"replicate-to-matching", selector)
		maybe(replicator+"replication-allowed", onOff)
		maybe(replicator+"replication-allowed-namespaces", list)
	}
	return secret("platform", annotations)
}

// drawExisting is nil, a stranger, or a target of either tool.
func drawExisting(t *rapid.T, namespace string) *migrate.Object {
	annotations := rapid.SampledFrom([]map[string]string{
		nil, nil, nil, {}, {reflector + "reflects": "platform/pull"}, {replicator + "replicate-from": "platform/pull"},
		{reflector + "reflects": "platform/pull", reflector + "auto-reflects": "True"},
	}).Draw(t, "existing")
	if annotations == nil {
		return nil
	}
	return new(secret(namespace, annotations))
}

func drawNamespace(t *rapid.T, name string) migrate.Namespace {
	choices := []labels.Set{{}, {"env": "dev"}, {"env": "prod", "size": "1"}, {"env": "dev", "size": "2"}}
	return migrate.Namespace{Name: name, Labels: rapid.SampledFrom(choices).Draw(t, "labels of "+name)}
}

// berthWrites asks the rules that the controller would make of the SecretSyncs.
func berthWrites(t *rapid.T, result *migrate.Result, ns migrate.Namespace) bool {
	return slices.ContainsFunc(result.Items, func(sync v1alpha1.SecretSync) bool {
		r := rule.FromSecretSync(&sync)
		if r.Targets == nil {
			t.Fatalf("the SecretSync is invalid: %+v", sync.Spec)
		}
		targets := r.Targets
		return !targets.Exclude.Match(ns.Name) && (targets.Names.Match(ns.Name) || targets.Selector != nil && targets.Selector.Matches(ns.Labels))
	})
}

func TestTheSecretSyncsReachWhatTheOldToolsDoAndLaterNothingMore(t *testing.T) {
	reached, missed := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		source := drawSource(t)
		cluster := &migrate.Cluster{Namespaces: []migrate.Namespace{{Name: "platform"}}, Objects: []migrate.Object{source}}
		existing := map[string]*migrate.Object{}
		var later []migrate.Namespace
		for _, name := range names {
			ns := drawNamespace(t, name)
			if rapid.Bool().Draw(t, name+" comes later") {
				later = append(later, ns)
				continue
			}
			cluster.Namespaces = append(cluster.Namespaces, ns)
			if existing[name] = drawExisting(t, name); existing[name] != nil {
				cluster.Objects = append(cluster.Objects, *existing[name])
			}
		}

		result := migrate.Translate(cluster)
		for _, ns := range cluster.Namespaces[1:] {
			want := oldToolsWrite(source, ns, existing[ns.Name])
			if got := berthWrites(t, result, ns); got != want {
				t.Fatalf("in %+v Berth writes: %t, and the old tools: %t\n%+v", ns, got, want, result)
			}
			if want {
				reached++
			} else {
				missed++
			}
		}
		for _, ns := range later {
			got, want := berthWrites(t, result, ns), oldToolsWrite(source, ns, nil)
			if got && !want {
				t.Fatalf("only Berth would write in the new %+v\n%+v", ns, result)
			}
			if want && !got && len(result.Notes) == 0 {
				t.Fatalf("no note says that Berth would miss the new %+v\n%+v", ns, result)
			}
		}
	})
	NewWithT(t).Expect(min(reached, missed)*4).To(BeNumerically(">", max(reached, missed)), "the cases are too one-sided")
}

func translate(objects ...migrate.Object) *migrate.Result {
	cluster := &migrate.Cluster{Objects: objects}
	for _, name := range append([]string{"platform"}, names...) {
		cluster.Namespaces = append(cluster.Namespaces, migrate.Namespace{Name: name})
	}
	return migrate.Translate(cluster)
}

func TestReflectorsTargetsAreInBothOfItsLists(t *testing.T) {
	result := translate(secret("platform", map[string]string{
		reflector + "reflection-allowed": "true", reflector + "reflection-allowed-namespaces": "team-a,dev",
		reflector + "reflection-auto-enabled": "true", reflector + "reflection-auto-namespaces": "team-.*",
	}))
	NewWithT(t).Expect(result.Items).To(HaveExactElements(HaveField("Spec", v1alpha1.SecretSyncSpec{
		SourceNamespace: "platform", SourceSecretName: "pull", TargetNamespaces: []string{"team-a"}, AdoptExisting: true, DeletionPolicy: v1alpha1.DeletionRetain,
	})))
}

func TestWhatIsLostOrCannotBeTranslatedIsNamed(t *testing.T) {
	toDev := map[string]string{replicator + "replicate-to": "dev"}
	role, token := secret("platform", toDev), secret("platform", toDev)
	role.Kind, token.Type = "Role", corev1.SecretTypeServiceAccountToken
	for note, objects := range map[string][]migrate.Object{
		"lacks: local, mine":                {secret("platform", toDev, "token"), secret("dev", nil, "token", "mine", "local")},
		"write it into a NamespaceTemplate": {role},
		"never copies a Secret of type":     {token},
		"there is no such source":           {secret("dev", map[string]string{reflector + "reflects": "platform/gone"})},
		"which does not allow that":         {secret("platform", nil), secret("dev", map[string]string{replicator + "replicate-from": "platform/pull"})},
		"is no regular expression":          {secret("platform", map[string]string{replicator + "replicate-to": "dev,("})},
		"Several sources":                   {secret("platform", toDev), secret("prod", toDev)},
		"Berth copies no copy":              {secret("platform", toDev), secret("dev", map[string]string{replicator + "replicate-to": "prod"})},
	} {
		NewWithT(t).Expect(translate(objects...).Notes).To(ContainElement(HaveField("Message", ContainSubstring(note))))
	}
}
