package sharing_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/kit"
)

func TestACopyCarriesBerthsMarksAndNothingOfTheSource(t *testing.T) {
	k := arrange(t, "marks")
	owner := k.Secret("marks-src", "owner")
	k.Create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "marks-src", Name: "marks", Labels: kit.Pairs("app.kubernetes.io/instance=platform"),
			Annotations:     kit.Pairs("argocd.argoproj.io/tracking-id=x", corev1.LastAppliedConfigAnnotation+"={}"),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: owner.Name, UID: owner.UID}},
		},
		Type: corev1.SecretTypeTLS, StringData: kit.Pairs("tls.crt=c", "tls.key=k"), Immutable: new(true),
	})
	sync := k.Sync("marks", from("marks")+", targetSecretName: cert, targetLabels: {tier: edge}, targetAnnotations: {note: hello}")
	secret := k.AwaitData("marks-a", "cert", "tls.crt=c", "tls.key=k")
	k.Expect(secret.Type).To(Equal(corev1.SecretTypeTLS))
	k.Expect(secret.Labels).To(Equal(kit.Pairs("berth.dev/copy=true", "app.kubernetes.io/managed-by=berth", "tier=edge")))
	k.Expect(secret.Annotations).To(And(HaveKeyWithValue("berth.dev/rule", "secretsync/marks"), HaveKeyWithValue("note", "hello")))
	for key := range secret.Annotations {
		k.Expect(key).To(Or(HavePrefix("berth.dev/"), Equal("note")))
	}
	k.Expect(secret.OwnerReferences).To(ConsistOf(HaveField("Kind", "Namespace")))
	k.Expect(secret.Finalizers).To(BeEmpty())

	k.Patch(sync, "spec: {targetLabels: null, targetAnnotations: null}")
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	k.Exists(secret)
	k.Expect(secret.Labels).NotTo(HaveKey("tier"))
	k.Expect(secret.Annotations).NotTo(HaveKey("note"))
}

func TestSeveralSourcesMergeIntoOneSecret(t *testing.T) {
	k := arrange(t, "merge")
	db := k.Secret("merge-src", "db", "password=p", "admin=unshared")
	settings := k.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: merge-src}, data: {host: h}, binaryData: {logo: AP8=}}")
	sync := k.Sync("merge", to("merge")+`, targetSecretName: merge, sources: [
{secret: {namespace: merge-src, name: db, items: [{key: password, targetKey: db-password}]}},
{configMap: {namespace: merge-src, name: settings}},
{secret: {namespace: merge-src, name: extra, optional: true}}]`)
	k.AwaitData("merge-a", "merge", "db-password=p", "host=h", "logo=\x00\xff")
	k.Patch(settings, "{data: {host: h2}, binaryData: null}")
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	k.AwaitData("merge-a", "merge", "db-password=p", "host=h2")

	k.Secret("merge-src", "extra", "host=other")
	k.Expect(k.AwaitStatus(sync, "KeyConflict", 2, 0, 0)).To(And(ContainSubstring(`"host"`), ContainSubstring("merge-src/extra")))
	k.Expect(sync.Status.Conditions).To(ContainElement(And(HaveField("Type", "Stalled"), HaveField("Status", metav1.ConditionTrue))))
	k.ExpectData("merge-a", "merge", "db-password=p", "host=h2")
	k.Patch(sync, "spec: {onKeyConflict: LastWins}")
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	k.Expect(sync.Status.Conditions).To(HaveLen(1))
	k.ExpectData("merge-a", "merge", "db-password=p", "host=other")

	k.Rotate(db, "passwd=p")
	k.Expect(k.AwaitStatus(sync, "KeyMissing", 2, 0, 0)).To(ContainSubstring(`"password"`))
	k.ExpectData("merge-a", "merge", "db-password=p", "host=other")
}

func TestDockerConfigsMergeRegistryByRegistry(t *testing.T) {
	k := arrange(t, "docker")
	for _, name := range []string{"one", "two"} {
		secret := kit.SecretNamed("docker-src", name)
		secret.Type, secret.StringData = corev1.SecretTypeDockerConfigJson, kit.Pairs(`.dockerconfigjson={"auths":{"`+name+`.example":{"auth":"`+name+`"}}}`)
		k.Create(secret)
	}
	k.Sync("docker", to("docker")+", targetSecretName: docker, sources: [{secret: {namespace: docker-src, name: one}}, {secret: {namespace: docker-src, name: two}}]")
	secret := k.AwaitData("docker-a", "docker", `.dockerconfigjson={"auths":{"one.example":{"auth":"one"},"two.example":{"auth":"two"}}}`)
	k.Expect(secret.Type).To(Equal(corev1.SecretTypeDockerConfigJson))
}

func TestASecretHoldsOneMebibyteAndNoMore(t *testing.T) {
	k := arrange(t, "large")
	half := strings.Repeat("x", corev1.MaxSecretSize/2)
	k.Secret("large-src", "one", "one="+half)
	two := k.Secret("large-src", "two", "two="+half)
	sync := k.Sync("large", to("large")+", targetSecretName: large, sources: [{secret: {namespace: large-src, name: one}}, {secret: {namespace: large-src, name: two}}]")
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	k.Rotate(two, "two=x"+half)
	k.Expect(k.AwaitStatus(sync, "TooLarge", 2, 0, 0)).To(ContainSubstring("1 MiB"))
	k.Expect(k.Data("large-a", "large")["two"] == half).To(BeTrue())
}

func TestTokensForTheClusterAreRefused(t *testing.T) {
	k := arrange(t, "token")
	for name, secretType := range map[string]corev1.SecretType{"account": corev1.SecretTypeServiceAccountToken, "bootstrap": corev1.SecretTypeBootstrapToken} {
		secret := kit.SecretNamed("token-src", name)
		secret.Type, secret.Annotations, secret.StringData = secretType, kit.Pairs(corev1.ServiceAccountNameKey+"=default"), kit.Pairs("token=t")
		k.Create(secret)
		sync := k.Sync("token-"+name, to("token")+", targetType: Opaque, sourceNamespace: token-src, sourceSecretName: "+name)
		k.Expect(k.AwaitStatus(sync, "SourceRefused", 2, 0, 0)).To(ContainSubstring(string(secretType)))
		k.ExpectNoSecret("token-a", name)
	}
}
