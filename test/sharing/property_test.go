package sharing_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/kit"
)

// world is a few rules and namespaces, as plain values and in the cluster alike.
type world struct {
	*kit.Kit
	name   string
	random *rand.Rand
	spaces [6]space
	rules  [3]modelRule
	// untouchable has the last version that the test gave each source and foreign Secret.
	untouchable map[string]string
}

type space struct {
	colour   string
	isolated bool
}

type modelRule struct {
	// colour is what it selects, and empty if there is no such rule.
	colour, token string
	excluded      int
}

func TestAfterAnyChangesTheCopiesAreExactlyTheWantedOnes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			w := &world{name: fmt.Sprint("model", seed), random: rand.New(rand.NewPCG(seed, 1)), untouchable: map[string]string{}}
			w.Kit = arrange(t, w.name)
			for i := range w.spaces {
				w.Namespace(w.namespace(i))
			}
			// Namespace 0 has strangers under every target name.
			for i := range w.rules {
				w.keep(w.Secret(w.namespace(0), w.rule(i), "token=theirs"))
			}
			seen := 0
			for range 8 {
				for range 12 {
					w.step()
				}
				w.Eventually(w.copies).Should(ConsistOf(w.wanted()))
				seen += len(w.wanted())
			}
			w.Expect(seen).To(BeNumerically(">", 4), "the changes hardly ever call for a copy")
			for key, version := range w.untouchable {
				namespace, name, _ := strings.Cut(key, "/")
				secret := kit.SecretNamed(namespace, name)
				w.Exists(secret)
				w.Expect(secret.ResourceVersion).To(Equal(version), key)
			}
		})
	}
}

func (w *world) namespace(i int) string { return fmt.Sprint(w.name, "-", i) }
func (w *world) rule(i int) string      { return fmt.Sprint(w.name, "-rule-", i) }
func (w *world) colour() string         { return []string{"red", "blue"}[w.random.IntN(2)] }

func (w *world) keep(secret *corev1.Secret) {
	w.untouchable[secret.Namespace+"/"+secret.Name] = secret.ResourceVersion
}

func (w *world) step() {
	n, r := w.random.IntN(len(w.spaces)), w.random.IntN(len(w.rules))
	switch choice := w.random.IntN(10); {
	case choice < 4:
		s := space{colour: w.colour(), isolated: w.random.IntN(5) == 0}
		w.spaces[n] = s
		w.Patch(kit.NamespaceNamed(w.namespace(n)), fmt.Sprintf(`metadata: {labels: {%s: %s, berth.dev/isolated: "%t"}}`, w.name, s.colour, s.isolated))
	case choice < 7:
		w.rules[r] = modelRule{colour: w.colour(), token: fmt.Sprint("t", w.random.Uint32()), excluded: n}
		w.writeRule(r)
	case choice < 8:
		w.rules[r] = modelRule{}
		w.deleteRule(r)
	case n > 0 && choice == 8:
		w.Must(client.IgnoreNotFound(w.Client.Delete(w.Ctx, kit.SecretNamed(w.namespace(n), w.rule(r)))))
	case n > 0:
		tampering := client.RawPatch("application/merge-patch+json", []byte(`{"stringData":{"token":"tampered"}}`))
		w.Must(client.IgnoreNotFound(w.Client.Patch(w.Ctx, kit.SecretNamed(w.namespace(n), w.rule(r)), tampering)))
	}
}

// source is a labelled Secret for rule 0, and a SecretSync's for the others.
func (w *world) source(i int) *corev1.Secret {
	if i == 0 {
		return kit.SecretNamed("berth-system", w.rule(i))
	}
	return kit.SecretNamed(w.name+"-src", w.rule(i))
}

func (w *world) writeRule(i int) {
	r, source := w.rules[i], w.source(i)
	existed := w.Exists(source)
	source.Data = map[string][]byte{"token": []byte(r.token)}
	if i == 0 {
		source.Labels = kit.Pairs("berth.dev/share=true")
		source.Annotations = w.RuleAnnotations("berth.dev/namespace-selector="+w.name+"="+r.colour, "berth.dev/exclude-namespaces="+w.namespace(r.excluded))
	} else {
		w.Sync(w.rule(i), fmt.Sprintf("sourceNamespace: %s, sourceSecretName: %s, targetNamespaceSelector: {matchLabels: {%s: %s}}, excludeNamespaces: [%s]",
			source.Namespace, source.Name, w.name, r.colour, w.namespace(r.excluded)))
	}
	if existed {
		w.Must(w.Client.Update(w.Ctx, source))
	} else {
		w.Create(source)
	}
	w.keep(source)
}

func (w *world) deleteRule(i int) {
	var rule client.Object = &v1alpha1.SecretSync{ObjectMeta: kit.NamespaceNamed(w.rule(i)).ObjectMeta}
	if i == 0 {
		rule = w.source(i)
		delete(w.untouchable, client.ObjectKeyFromObject(rule).String())
	}
	w.Must(client.IgnoreNotFound(w.Client.Delete(w.Ctx, rule)))
}

func (w *world) wanted() []string {
	var copies []string
	for n, s := range w.spaces {
		for i, r := range w.rules {
			if n > 0 && !s.isolated && r.colour != "" && r.colour == s.colour && r.excluded != n {
				copies = append(copies, w.namespace(n)+"/"+w.rule(i)+"="+r.token)
			}
		}
	}
	return copies
}

func (w *world) copies() []string {
	var list corev1.SecretList
	w.Must(w.Client.List(w.Ctx, &list, client.MatchingLabels{"berth.dev/copy": "true"}))
	var copies []string
	for _, secret := range list.Items {
		copies = append(copies, secret.Namespace+"/"+secret.Name+"="+string(secret.Data["token"]))
	}
	return slices.DeleteFunc(copies, func(c string) bool { return !strings.Contains(c, "/"+w.name+"-rule-") })
}
