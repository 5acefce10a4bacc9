package main

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
)

const (
	secretName = "shared"
	secretKey  = "token"
	// targetLabel is "yes" on the namespaces that get a copy.
	targetLabel = "bench"
	kibibyte    = 1024
)

// payload is incompressible, and new each time.
func payload(size int) map[string][]byte {
	value := make([]byte, size)
	_, _ = rand.Read(value) // It never fails.
	return map[string][]byte{secretKey: value}
}

func newTarget(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{targetLabel: "yes"}}}
}

// createTargets creates namespaces, and waits until the last has its default ServiceAccount.
func (p *controlPlane) createTargets(prefix string, count int) ([]*corev1.Namespace, error) {
	progress(fmt.Sprintf("creating %d namespaces", count))
	namespaces := make([]*corev1.Namespace, count)
	err := inParallel(count, func(i int) error {
		namespaces[i] = newTarget(fmt.Sprint(prefix, "-", i))
		return p.admin.Create(p.ctx, namespaces[i])
	})
	if err != nil {
		return nil, err
	}
	return namespaces, p.waitFor("the default ServiceAccounts", func() (bool, error) {
		err := p.admin.Get(p.ctx, client.ObjectKey{Namespace: namespaces[count-1].Name, Name: "default"}, &corev1.ServiceAccount{})
		return err == nil, client.IgnoreNotFound(err)
	})
}

// createOtherNamespaces creates namespaces that are no targets.
func (env *environment) createOtherNamespaces(prefix string, count int) ([]string, error) {
	names := make([]string, count)
	return names, inParallel(count, func(i int) error {
		names[i] = fmt.Sprint(prefix, "-", i)
		return env.admin.Create(env.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: names[i]}})
	})
}

// createRule creates a source in default, and a SecretSync of its name.
func (env *environment) createRule(name string, targets ...string) (*corev1.Secret, error) {
	source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: payload(2 * kibibyte)}
	if err := env.admin.Create(env.ctx, source); err != nil {
		return nil, err
	}
	return source, env.admin.Create(env.ctx, &v1alpha1.SecretSync{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.SecretSyncSpec{SourceNamespace: source.Namespace, SourceSecretName: name, TargetNamespaces: targets},
	})
}

// timeRotation gives a source new data, and times it until so many copies have that.
func (env *environment) timeRotation(source *corev1.Secret, copies int) (time.Duration, error) {
	source.Data = payload(2 * kibibyte)
	return env.timeUntilCopies(source, copies, func() error { return env.updateSource(source) })
}

// createUnrelatedSecrets imitates the Helm releases of a cluster: ten Secrets of 8 KiB in each namespace.
func (env *environment) createUnrelatedSecrets(namespaces []*corev1.Namespace) error {
	progress(fmt.Sprintf("creating %d unrelated Secrets", 10*len(namespaces)))
	return inParallel(10*len(namespaces), func(i int) error {
		return env.admin.Create(env.ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespaces[i/10].Name, Name: fmt.Sprint("release-", i%10)},
			Data:       payload(8 * kibibyte),
		})
	})
}

// createApplication creates a managed Application, whose namespace has its name. Its
// status lists the given number of resources, of about 200 bytes each.
func (env *environment) createApplication(name string, resources int) error {
	return env.createApplicationOn("https://kubernetes.default.svc", name, resources)
}

// createApplicationOn is createApplication for the cluster with that URL.
func (env *environment) createApplicationOn(server, name string, resources int) error {
	var listed []string
	for i := range resources {
		listed = append(listed, fmt.Sprintf(`{"group":"apps","version":"v1","kind":"Deployment","namespace":%q,`+
			`"name":"component-%04d","status":"Synced",`+
			`"health":{"status":"Healthy","message":"every replica of the newest revision is available"}}`, name, i))
	}
	manifest := fmt.Sprintf(`{"apiVersion":"argoproj.io/v1alpha1","kind":"Application",
"metadata":{"namespace":"argocd","name":%[1]q,"labels":{"berth.dev/managed":"true"}},
"spec":{"project":"default","destination":{"server":%[3]q,"namespace":%[1]q}},
"status":{"resources":[%[2]s]}}`, name, strings.Join(listed, ","), server)
	return env.admin.Patch(env.ctx, applicationNamed(name), client.RawPatch(types.ApplyPatchType, []byte(manifest)))
}

func applicationNamed(name string) client.Object {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "argoproj.io/v1alpha1", Kind: "Application"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name},
	}
}

// sharedSecret is a source that is copied for every managed Application.
func sharedSecret(name string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "berth-system", Name: name, Labels: map[string]string{"berth.dev/share": "true"}},
		Data:       payload(2 * kibibyte),
	}
}
