package templates_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/kit"
)

func login(url string) string {
	return ", generatedSecrets: [{name: db, type: kubernetes.io/basic-auth, keys: [password], stringData: {username: shop, url: '" + url + "'}}]"
}

func configMap(k *kit.Kit, namespace, name string) *corev1.ConfigMap {
	k.T.Helper()
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	k.Exists(object)
	return object
}

func TestEachNamespaceGetsValuesOfItsOwnAndThenNoWrites(t *testing.T) {
	const name = "values"
	k := arrange(t, name)
	// A tenant has chosen this name.
	k.Namespace("admin", "test="+name)
	objects := []string{
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: site, annotations: {for: "${NAMESPACE}"}}, data: {host: "${NAMESPACE}.${CLUSTER}.example.com", script: "$${HOME}"}}`,
		strings.Replace(binding, "{kind: Group, name: developers}", `{kind: ServiceAccount, name: default, namespace: "${NAMESPACE}"}`, 1),
	}
	spec := labelled(name) + ", substitute: true"
	awaitStatus(k, template(k, name, spec+login("postgres://shop:${password}@db.${NAMESPACE}"), objects...), "Synced", 2, 0)
	for _, namespace := range []string{name, "admin"} {
		site := configMap(k, namespace, "site")
		k.Expect(site.Data).To(Equal(kit.Pairs("host="+namespace+"."+k.DestinationName()+".example.com", "script=${HOME}")))
		k.Expect(site.Annotations).To(HaveKeyWithValue("for", namespace))
		granted := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "main"}}
		k.Exists(granted)
		k.Expect([]string{granted.RoleRef.Name, granted.Subjects[0].Namespace}).To(Equal([]string{"view", namespace}))
	}
	password := k.Data(name, "db")["password"]
	secret := k.AwaitData(name, "db", "password="+password, "username=shop", "url=postgres://shop:"+password+"@db.values")
	k.Expect(secret.Type).To(Equal(corev1.SecretTypeBasicAuth))
	awaitPass(k, name)
	k.Expect(k.Times("update secrets values/db", "update configmaps values/site", "update rolebindings values/main")).To(BeEmpty())

	// The derived keys follow the template and the password, and come back if they are edited.
	awaitStatus(k, template(k, name, spec+login("mysql://${password}"), objects...), "Synced", 2, 0)
	k.ExpectData(name, "db", "password="+password, "username=shop", "url=mysql://"+password)
	k.Rotate(secret, "password=chosen", "username=other")
	k.AwaitData(name, "db", "password=chosen", "username=shop", "url=mysql://chosen")
	awaitStatus(k, template(k, name, spec+database, objects...), "Synced", 2, 0)
	k.ExpectData(name, "db", "password=chosen")

	escalating := strings.Replace(binding, "name: view", `name: "${NAMESPACE}"`, 1)
	k.Expect(awaitStatus(k, template(k, name, spec, escalating), "InvalidObject", 0, 0)).To(ContainSubstring("roleRef.name"))
}

func TestNeitherANewTypeNorStringDataLosesAGeneratedValue(t *testing.T) {
	const name = "retyped"
	k := arrange(t, name)
	awaitStatus(k, template(k, name, labelled(name)+database), "Synced", 1, 0)
	before := k.Data(name, "db")
	for spec, cause := range map[string]string{
		login("x"): "has the type Opaque",
		", generatedSecrets: [{name: db, keys: [salt], stringData: {password: fixed}}]": "the key password of Secret db holds a value",
	} {
		k.Expect(awaitFailure(k, template(k, name, labelled(name)+spec), "Conflict")).To(ContainSubstring(cause))
		k.Expect(k.Data(name, "db")).To(Equal(before))
	}
}

func TestASecretIsNotTakenOverIfStringDataWouldContradictIt(t *testing.T) {
	const name = "contradicted"
	k := arrange(t, name)
	theirs := k.Apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: ` + name + `, name: db}, type: kubernetes.io/basic-auth, stringData: {username: app, password: old}}`)
	stored := template(k, name, labelled(name)+", adoptExisting: true"+login("postgres://shop:${password}"))
	k.Expect(awaitFailure(k, stored, "Conflict")).To(ContainSubstring("the key username of Secret db holds a value"))
	k.ExpectData(name, "db", "username=app", "password=old")

	k.Patch(theirs, "data: {username: null}")
	k.AwaitData(name, "db", "username=shop", "password=old", "url=postgres://shop:old")
}

func TestANameThatMakesAValueInvalidFailsOnlyItsNamespace(t *testing.T) {
	const name = "overlong"
	k := arrange(t, name)
	k.Namespace(strings.Repeat("n", 63), "test="+name)
	stored := template(k, name, labelled(name)+", substitute: true",
		`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: site}, spec: {podSelector: {matchLabels: {for: "${NAMESPACE}-x"}}}}`)
	awaitStatus(k, stored, "CopiesFailed", 1, 1)
	k.Expect(stored.Status.Failures).To(ConsistOf(HaveField("Reason", "InvalidObject")))
}

func TestACreateOnlyObjectIsMadeWhenItIsMissingAndNeverChanged(t *testing.T) {
	const name, bundle = "bundle", `{apiVersion: v1, kind: ConfigMap, metadata: {name: bundle, annotations: {berth.dev/create-only: "True"}}}`
	k := arrange(t, name)
	first := template(k, name, labelled(name)+", deletionPolicy: Retain", bundle)
	awaitStatus(k, first, "Synced", 1, 0)
	filled := configMap(k, name, "bundle")
	k.Patch(filled, "data: {ca-bundle.crt: injected}")

	// Neither an edit of the template changes it, nor another template that takes it over.
	k.Delete(first)
	awaitStatus(k, template(k, name+"-next", labelled(name), strings.Replace(bundle, "}}}", "}}, data: {a: b}}", 1)), "Synced", 1, 0)
	now := configMap(k, name, "bundle")
	k.Expect(now.Data).To(Equal(kit.Pairs("ca-bundle.crt=injected")))
	k.Expect(now.Annotations).To(And(HaveKeyWithValue("berth.dev/rule", "namespacetemplate/bundle-next"), Not(HaveKey("berth.dev/deletion-policy"))))

	k.Delete(filled)
	k.Eventually(func() map[string]string { return configMap(k, name, "bundle").Data }).Should(Equal(kit.Pairs("a=b")))
}
