package migrate_test

import (
	"cmp"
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
	data := map[string][]byte{}
	for _, key := range keys {
		data[key] = []byte("{}")
	}
	return migrate.Object{
		Ref: rule.Ref{Kind: rule.KindSecret, Namespace: namespace, Name: "pull"}, Annotations: annotations, Type: corev1.SecretTypeOpaque, Data: data,
	}
}

// drawContent gives a Secret a type, the keys that the type needs, and perhaps more.
func drawContent(t *rapid.T, namespace string, annotations map[string]string, more ...[]string) migrate.Object {
	secretType := rapid.SampledFrom([]corev1.SecretType{
		corev1.SecretTypeOpaque, corev1.SecretTypeOpaque, corev1.SecretTypeTLS, corev1.SecretTypeDockerConfigJson, "example.com/custom",
	}).Draw(t, "type")
	object := secret(namespace, annotations, slices.Concat(neededKeys[secretType], rapid.SampledFrom(more).Draw(t, "more keys"))...)
	object.Type = secretType
	return object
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
	all := []string{"token", corev1.TLSCertKey, corev1.TLSPrivateKeyKey, corev1.DockerConfigJsonKey}
	source := drawContent(t, "platform", annotations, all, all, []string{"token"})
	if _, has := source.Data[corev1.DockerConfigJsonKey]; has && source.Type != corev1.SecretTypeDockerConfigJson && rapid.Bool().Draw(t, "no JSON") {
		source.Data[corev1.DockerConfigJsonKey] = []byte("-")
	}
	return source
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
	return new(drawContent(t, namespace, annotations, nil, []string{"token"}, []string{"token", "own"}))
}

func drawNamespace(t *rapid.T, name string) migrate.Namespace {
	choices := []labels.Set{{}, {"env": "dev"}, {"env": "prod", "size": "1"}, {"env": "dev", "size": "2"}}
	return migrate.Namespace{Name: name, Labels: rapid.SampledFrom(choices).Draw(t, "labels of "+name)}
}

// berthWrites asks the rules that the controller would make of the SecretSyncs. It is nil for a namespace that none reaches.
func berthWrites(t *rapid.T, result *migrate.Result, source migrate.Object, ns migrate.Namespace) (written *rule.Content) {
	for _, sync := range result.Items {
		r := rule.FromSecretSync(&sync)
		r.Resolve(map[rule.Ref]*rule.SourceData{source.Ref: {Type: source.Type, Data: source.Data}})
		switch {
		case r.Problem != nil:
			t.Fatalf("the SecretSync stalls: %+v\n%+v", r.Problem, sync.Spec)
		case r.Targets.Selector != nil && r.Targets.Selector.Empty():
			t.Fatalf("the SecretSync has an empty selector: %+v", sync.Spec)
		case r.Targets.Exclude.Match(ns.Name) || !r.Targets.SelectsNamespace(ns.Name, ns.Labels):
			continue
		case written != nil:
			t.Fatalf("two SecretSyncs reach %+v\n%+v", ns, result)
		}
		written = r.Content
	}
	return written
}

// checkToday holds the SecretSyncs against a namespace that exists, and names the kind of case.
func checkToday(t *rapid.T, result *migrate.Result, source migrate.Object, ns migrate.Namespace, existing *migrate.Object) string {
	written, old := berthWrites(t, result, source, ns), oldToolsWrite(source, ns, existing)
	if want := old && canBeKeptWhole(source, existing); (written != nil) != want {
		t.Fatalf("in %+v over %+v Berth writes %+v; want a write: %t\n%+v", ns, existing, written, want, result)
	}
	switch {
	case !old:
		return "missed"
	case written == nil:
		if !slices.ContainsFunc(result.Notes, func(n migrate.Note) bool {
			return n.Object == existing.String() && strings.HasPrefix(n.Message, "Left out")
		}) {
			t.Fatalf("no note says that %s is left out\n%+v", existing, result)
		}
		return "left out"
	case existing == nil && written.Type != source.Type:
		t.Fatalf("the new copy in %+v has type %s\n%+v", ns, written.Type, result)
	case existing != nil && (written.Type != existing.Type || !sets.KeySet(written.Data).IsSuperset(sets.KeySet(existing.Data))):
		t.Fatalf("%+v loses a key or its type to %+v\n%+v", existing, written, result)
	case written.Type != source.Type:
		return "own type"
	}
	return "source's type"
}

func checkLater(t *rapid.T, result *migrate.Result, source migrate.Object, ns migrate.Namespace) {
	written, want := berthWrites(t, result, source, ns), oldToolsWrite(source, ns, nil)
	warns := slices.ContainsFunc(result.Notes, func(n migrate.Note) bool {
		return strings.Contains(n.Message, "created later") || strings.HasPrefix(n.Message, "Not translated") && n.Object == source.String()
	})
	switch {
	case written != nil && !want:
		t.Fatalf("only Berth would write in the new %+v\n%+v", ns, result)
	case written != nil && written.Type != source.Type:
		t.Fatalf("the copy in the new %+v would have type %s\n%+v", ns, written.Type, result)
	case written == nil && want && !warns:
		t.Fatalf("no note says that Berth would miss the new %+v\n%+v", ns, result)
	}
}

func TestTheSecretSyncsReachWhatTheOldToolsDoAndLaterNothingMore(t *testing.T) {
	cases := map[string]int{}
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
			cases[checkToday(t, result, source, ns, existing[ns.Name])]++
		}
		for _, ns := range later {
			checkLater(t, result, source, ns)
		}
	})
	NewWithT(t).Expect(cases).To(And(HaveLen(4), HaveEach(BeNumerically(">", 500))), "the cases are too one-sided")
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

func TestTargetsThatAgreeOnATypeGetOneSecretSync(t *testing.T) {
	source := secret("platform", map[string]string{replicator + "replicate-to": "dev,prod"}, neededKeys[corev1.SecretTypeTLS]...)
	dev, prod := secret("dev", nil), secret("prod", nil)
	dev.Type, prod.Type = corev1.SecretTypeTLS, corev1.SecretTypeTLS
	result := translate(source, dev, prod)
	g := NewWithT(t)
	g.Expect(result.Notes).To(BeEmpty())
	g.Expect(result.Items).To(HaveExactElements(And(
		HaveField("Name", "platform.pull"), HaveField("Spec.TargetType", "kubernetes.io/tls"), HaveField("Spec.TargetNamespaces", HaveExactElements("dev", "prod")),
	)))
}

func TestASourceIsNotTranslatedAgainOnceItsSecondSecretSyncHasCopies(t *testing.T) {
	source, dev := secret("platform", map[string]string{replicator + "replicate-to": "dev,pr-.*"}), secret("dev", nil)
	dev.Type = "example.com/custom"
	g := NewWithT(t)
	first := translate(source, dev).Items
	g.Expect(first).To(HaveLen(2))
	dev.Annotations = map[string]string{v1alpha1.AnnotationRule: rule.SecretSyncID(first[1].Name)}
	g.Expect(translate(source, dev).Items).To(BeEmpty())
}

func TestWhatBerthWillNotWriteIsNamed(t *testing.T) {
	berthsMarks := map[string]string{v1alpha1.AnnotationLocation: "dev/ca", v1alpha1.AnnotationRule: "secretsync/other"}
	dev := migrate.Namespace{Name: "dev"}
	for words, tc := range map[string]struct {
		ns     migrate.Namespace
		target migrate.Object
	}{
		"in a protected namespace":        {ns: migrate.Namespace{Name: "kube-public"}},
		"and Berth makes its own":         {ns: migrate.Namespace{Name: "dev", Protected: true}},
		"marked berth.dev/isolated":       {ns: migrate.Namespace{Name: "dev", Isolated: true}},
		"Kubernetes writes it":            {dev, migrate.Object{Ref: rule.Ref{Name: "kube-root-ca.crt"}}},
		"secret-type makes it Argo CD's":  {dev, migrate.Object{Labels: map[string]string{"argocd.argoproj.io/secret-type": "repository"}}},
		"part-of makes it Argo CD's":      {dev, migrate.Object{Labels: map[string]string{"app.kubernetes.io/part-of": "argocd"}}},
		"Argo CD has applied it":          {dev, migrate.Object{AppliedByArgoCD: true}},
		"is being deleted":                {dev, migrate.Object{Deleting: true}},
		"is a copy from secretsync/other": {dev, migrate.Object{Annotations: berthsMarks}},
	} {
		tc.target.Ref = rule.Ref{Kind: rule.KindConfigMap, Namespace: tc.ns.Name, Name: cmp.Or(tc.target.Name, "ca")}
		source := migrate.Object{Ref: tc.target.Ref, Annotations: map[string]string{replicator + "replicate-to": ".*"}}
		source.Namespace = "platform"
		result := migrate.Translate(&migrate.Cluster{Namespaces: []migrate.Namespace{tc.ns}, Objects: []migrate.Object{source, tc.target}})
		NewWithT(t).Expect(result.Notes).To(HaveExactElements(And(HaveField("Object", tc.target.String()), HaveField("Message", ContainSubstring(words)))))
	}
}
