package install

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/install/manifest"
)

func syncOf(namespace, name string) *v1alpha1.SecretSync {
	return &v1alpha1.SecretSync{
		ObjectMeta: metav1.ObjectMeta{Name: unique("sync")},
		Spec:       v1alpha1.SecretSyncSpec{SourceNamespace: namespace, SourceSecretName: name, TargetNamespaces: []string{"a"}},
	}
}

func mergeOf(sources ...v1alpha1.Source) *v1alpha1.SecretSync {
	sync := syncOf("", "")
	sync.Spec.Sources, sync.Spec.TargetSecretName = sources, "merged"
	return sync
}

func secretIn(namespace, name string) v1alpha1.Source {
	return v1alpha1.Source{Secret: &v1alpha1.SourceReference{Namespace: namespace, Name: name}}
}

func configMapIn(namespace, name string) v1alpha1.Source {
	return v1alpha1.Source{ConfigMap: &v1alpha1.SourceReference{Namespace: namespace, Name: name}}
}

// newAuthor returns a tenant who may also write SecretSyncs, once the policy is in force.
func newAuthor(t *testing.T) user {
	t.Helper()
	author := newTenant(t)
	author.grant(t, "", right("create update patch delete", "secretsyncs.berth.dev"))
	manifest.Eventually(t, func() error {
		return outcome(author.Create(t.Context(), syncOf("vault", "key"), client.DryRunAll), "you may not get Secret vault/key")
	})
	return author
}

func TestATenantCannotWriteASecretSync(t *testing.T) {
	tenant := newTenant(t)
	manifest.Must(t, outcome(tenant.Create(t.Context(), syncOf(tenant.name, "own")), `cannot create resource "secretsyncs"`))
}

func TestAnAuthorNamesOnlySourcesThatTheyMayGet(t *testing.T) {
	author := newAuthor(t)
	author.grant(t, "", right("get", "secrets", "granted"))
	author.grant(t, "", right("list", "secrets", "listed"))
	optional := secretIn("vault", "key")
	optional.Secret.Optional = true

	for name, tc := range map[string]struct {
		sync    *v1alpha1.SecretSync
		refusal string
	}{
		"their own Secret":           {syncOf(author.name, "own"), ""},
		"a Secret granted by name":   {syncOf("vault", "granted"), ""},
		"another's Secret":           {syncOf("vault", "key"), "you may not get Secret vault/key, so you may not share it; ask for"},
		"a right other than get":     {syncOf("vault", "listed"), "Secret vault/listed"},
		"an optional Secret":         {mergeOf(optional), "Secret vault/key"},
		"a ConfigMap of that name":   {mergeOf(configMapIn("vault", "granted")), "ConfigMap vault/granted"},
		"their own of the two kinds": {mergeOf(secretIn(author.name, "a"), configMapIn(author.name, "b")), ""},
	} {
		t.Run(name, func(t *testing.T) {
			manifest.Must(t, outcome(author.Create(t.Context(), tc.sync, client.DryRunAll), tc.refusal))
		})
	}
}

func TestAnAuthorCannotReadASecretThroughAConfigMap(t *testing.T) {
	author := newAuthor(t)
	author.grant(t, "", right("get", "configmaps"))
	tokenOf := func(namespace string, kind v1alpha1.TargetKind) *v1alpha1.SecretSync {
		source := secretIn(namespace, "key")
		source.Secret.Items = []v1alpha1.Item{{Key: "token"}}
		sync := mergeOf(source)
		sync.Spec.TargetKind = kind
		return sync
	}
	manifest.Must(t, author.Create(t.Context(), tokenOf(author.name, v1alpha1.TargetConfigMap), client.DryRunAll))
	manifest.Must(t, outcome(author.Create(t.Context(), tokenOf("vault", v1alpha1.TargetConfigMap)), "you may not get Secret vault/key"))

	another := tokenOf("vault", v1alpha1.TargetSecret)
	manifest.Must(t, admin.Create(t.Context(), another))
	another.Spec.TargetKind = v1alpha1.TargetConfigMap
	manifest.Must(t, outcome(author.Update(t.Context(), another), "you may not get Secret vault/key"))
}

func TestEachOfSixteenSourcesIsChecked(t *testing.T) {
	author := newAuthor(t)
	own := func() []v1alpha1.Source {
		sources := make([]v1alpha1.Source, 16)
		for i := range sources {
			sources[i] = secretIn(author.name, fmt.Sprint("own-", i))
		}
		return sources
	}
	manifest.Must(t, author.Create(t.Context(), mergeOf(own()...), client.DryRunAll))
	for i := range own() {
		for kind, foreign := range map[string]v1alpha1.Source{"Secret": secretIn("vault", "key"), "ConfigMap": configMapIn("vault", "key")} {
			sources := own()
			sources[i] = foreign
			if err := outcome(author.Create(t.Context(), mergeOf(sources...), client.DryRunAll), kind+" vault/key"); err != nil {
				t.Errorf("source %d: %v", i, err)
			}
		}
	}
}

func TestSourcesAreCheckedOnlyWhenTheSpecChanges(t *testing.T) {
	author := newAuthor(t)
	author.grant(t, "", right("update", "secretsyncs/status.berth.dev"))
	sync := syncOf("vault", "key")
	manifest.Must(t, admin.Create(t.Context(), sync))

	redirected := sync.DeepCopy()
	redirected.Spec.TargetNamespaces = []string{author.name}
	manifest.Must(t, outcome(author.Update(t.Context(), redirected), "Secret vault/key"))

	sync.Labels = map[string]string{"team": "web"}
	manifest.Must(t, author.Update(t.Context(), sync))

	sync.Spec.TargetNamespaces = []string{author.name}
	manifest.Must(t, author.Status().Update(t.Context(), sync))
	if sync.Generation != 1 {
		t.Errorf("a status write changed the spec: %+v", sync.Spec)
	}
	manifest.Must(t, author.Delete(t.Context(), sync))
}

// adoptionOf takes over objects of a kind, with sixteen sources from one namespace.
func adoptionOf(namespace string, kind v1alpha1.TargetKind) *v1alpha1.SecretSync {
	sync := mergeOf()
	for i := range 16 {
		sync.Spec.Sources = append(sync.Spec.Sources, configMapIn(namespace, fmt.Sprint("own-", i)))
	}
	sync.Spec.AdoptExisting, sync.Spec.TargetKind = true, kind
	return sync
}

func TestAdoptionNeedsEachRightToTheTargetKindInAllNamespaces(t *testing.T) {
	verbs := []string{"create", "update", "delete"}
	for kind, resources := range map[v1alpha1.TargetKind]struct{ target, other string }{
		"": {"secrets", "configmaps"}, v1alpha1.TargetSecret: {"secrets", "configmaps"}, v1alpha1.TargetConfigMap: {"configmaps", "secrets"},
	} {
		for i, missing := range verbs {
			t.Run(fmt.Sprintf("targetKind %q without %s", kind, missing), func(t *testing.T) {
				author := newAuthor(t)
				author.grant(t, "", right(strings.Join(verbs, " "), resources.other))
				author.grant(t, "", right(strings.Join(slices.Concat(verbs[:i], verbs[i+1:]), " "), resources.target))
				refusal := "you may not " + missing + " " + resources.target + " in all namespaces, so you may not set adoptExisting; drop that field"
				manifest.Must(t, outcome(author.Create(t.Context(), adoptionOf(author.name, kind), client.DryRunAll), refusal))

				author.grant(t, "", right(missing, resources.target))
				manifest.Must(t, author.Create(t.Context(), adoptionOf(author.name, kind), client.DryRunAll))
				manifest.Must(t, outcome(author.Create(t.Context(), adoptionOf("vault", kind), client.DryRunAll), "you may not get ConfigMap vault/own-0"))
			})
		}
	}
}

func TestAdoptionIsCheckedOnlyWhenTheSpecChanges(t *testing.T) {
	const refusal = "you may not create secrets in all namespaces"
	author := newAuthor(t)
	author.grant(t, "", right("update", "secretsyncs/status.berth.dev"))
	sync := syncOf(author.name, "own")
	manifest.Must(t, author.Create(t.Context(), sync))
	sync.Spec.AdoptExisting = true
	manifest.Must(t, outcome(author.Update(t.Context(), sync), refusal))
	manifest.Must(t, admin.Update(t.Context(), sync))

	redirected := sync.DeepCopy()
	redirected.Spec.TargetSecretName = "another"
	manifest.Must(t, outcome(author.Update(t.Context(), redirected), refusal))

	sync.Labels = map[string]string{"team": "web"}
	manifest.Must(t, author.Update(t.Context(), sync))
	sync.Status.Desired = 1
	manifest.Must(t, author.Status().Update(t.Context(), sync))

	sync.Spec.AdoptExisting = false
	manifest.Must(t, author.Update(t.Context(), sync))
	manifest.Must(t, author.Delete(t.Context(), sync))
}
