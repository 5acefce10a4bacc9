package templates_test

import (
	"encoding/base64"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

const database = ", generatedSecrets: [{name: db, keys: [password]}]"

func TestAGeneratedValueIsMadeOnceForEachNamespace(t *testing.T) {
	const name = "generated"
	k := arrange(t, name)
	k.Namespace(name+"-other", "test="+name)
	rotating := k.Shared(name, "berth.dev/namespaces="+name)
	awaitStatus(k, template(k, name, labelled(name)+database), "Synced", 2, 0)
	password := k.Data(name, "db")["password"]
	k.Expect(password).To(MatchRegexp(`^[A-Za-z0-9]{32}$`))
	k.Expect(k.Data(name+"-other", "db")).To(HaveKeyWithValue("password", And(HaveLen(32), Not(Equal(password)))))

	k.Rotate(rotating, "token=two")
	k.AwaitData(name, name, "token=two")
	k.ExpectData(name, "db", "password="+password)

	awaitStatus(k, template(k, name, labelled(name)+", generatedSecrets: [{name: db, keys: [password, salt], length: 8}]"), "Synced", 2, 0)
	values := k.Data(name, "db")
	k.Expect(values).To(And(HaveKeyWithValue("password", password), HaveKeyWithValue("salt", HaveLen(8))))

	for _, spec := range []string{labelled(name) + ", generatedSecrets: [{name: db, keys: [salt]}]", labelled(name), labelled("nobody") + database} {
		template(k, name, spec)
		awaitPass(k, name)
		k.Expect(k.Data(name, "db")).To(Equal(values), spec)
	}
	k.Delete(template(k, name, labelled(name)+database))
	awaitPass(k, name)
	k.Expect(k.Data(name, "db")).To(Equal(values))
	awaitStatus(k, template(k, name+"-successor", labelled(name)+database), "Synced", 2, 0)
	k.Expect(k.Data(name, "db")).To(Equal(values))
}

func TestAValueThatAUserSetsStaysAndADeletedSecretIsMadeAnew(t *testing.T) {
	const name = "chosen"
	k := arrange(t, name)
	secret := k.Secret(name, "db", "password=theirs", "user=ada")
	const two = ", generatedSecrets: [{name: db, keys: [password, salt]}]"
	awaitFailure(k, template(k, name, labelled(name)+two), "Conflict")
	k.ExpectData(name, "db", "password=theirs", "user=ada")

	awaitStatus(k, template(k, name, labelled(name)+two+", adoptExisting: true"), "Synced", 1, 0)
	k.Expect(k.Data(name, "db")).To(And(HaveKeyWithValue("password", "theirs"), HaveKeyWithValue("user", "ada"), HaveKey("salt")))
	k.Rotate(secret, "password=changed")
	k.Eventually(k.Data).WithArguments(name, "db").Should(And(HaveKeyWithValue("password", "changed"), HaveKey("salt")))
	k.Delete(secret)
	k.Eventually(k.Data).WithArguments(name, "db").Should(HaveKeyWithValue("password", HaveLen(32)))
}

func TestNoRivalRuleWritesOverAGeneratedValue(t *testing.T) {
	const name = "rival"
	k := arrange(t, name)
	k.Secret(name, "source", "password=shared")
	// The SecretSync is the older rule, and so would win the name.
	older := k.Sync(name, "sourceNamespace: rival, sourceSecretName: source, targetSecretName: db, adoptExisting: true, targetNamespaces: [nowhere]")
	k.AwaitStatus(older, "Synced", 0, 0, 0)
	generating := template(k, name, labelled(name)+database)
	awaitStatus(k, generating, "Synced", 1, 0)
	password := k.Data(name, "db")["password"]

	k.Patch(older, "spec: {targetNamespaces: [rival]}")
	k.AwaitStatus(older, "CopiesFailed", 1, 0, 1)
	k.ExpectData(name, "db", "password="+password)
	k.Delete(generating)
	awaitPass(k, name)
	k.Eventually(k.AwaitStatus).WithArguments(older, "CopiesFailed", 1, 0, 1).Should(ContainSubstring("holds generated values"))
	k.Delete(older)
	awaitPass(k, name)
	k.ExpectData(name, "db", "password="+password)
}

func TestAGeneratedValueShowsNowhereElse(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	controller := k.Run("--zap-log-level=127", "--zap-devel")
	k.Preview("leak", kit.Labelled("test=leak"))
	awaitStatus(k, template(k, "leak", applications("leak")+login("db://shop:${password}")), "Synced", 1, 0)
	password := k.Data("leak", "db")["password"]

	// The refusal of an added key quotes the value.
	k.Deny("quotes", "UPDATE", "secrets", "request.namespace == 'leak'", "'exceeded quota: ' + string(object.data.password)")
	secret := k.AwaitData("leak", "db", "password="+password, "username=shop", "url=db://shop:"+password)
	k.Eventually(func() error { return k.Client.Update(k.Ctx, secret.DeepCopy(), client.DryRunAll) }).Should(MatchError(ContainSubstring("quotes")))
	refused := template(k, "leak", applications("leak")+", generatedSecrets: [{name: db, keys: [password, salt]}]")
	awaitFailure(k, refused, "Forbidden")
	k.AwaitEvent(refused, "Warning CopiesFailed")

	objects, err := k.Kubectl(k.Ctx, "get", "events,namespacetemplates,namespaces,applications,configmaps", "-A", "-o", "json")
	k.Must(err)
	outputs := map[string]string{"objects": objects, "marks": secret.ObjectMeta.String(), "metrics": string(k.Scrape(controller))}
	for _, command := range []string{"status", "plan", "explain leak", "doctor"} {
		for _, line := range []string{command, command + " -ojson"} {
			var code int
			outputs[line], code = k.Command(strings.Fields(line)...)
			k.Expect(code).To(BeNumerically("<", 2), outputs[line])
		}
	}
	outputs["log"] = controller.Output()
	k.Expect(outputs["log"]).To(ContainSubstring("ValidatingAdmissionPolicy quotes"))
	for place, text := range outputs {
		// A hex dump breaks its lines, so a part has to be enough.
		for _, form := range []string{password[:8], password[8:16], password[16:24], base64.StdEncoding.EncodeToString([]byte(password[:9]))} {
			k.Expect(strings.Contains(text, form)).To(BeFalse(), "%s has the password", place)
		}
	}
}

func TestAGeneratedSecretTakesTheValuesOfACopyOnlyWhenAskedTo(t *testing.T) {
	const name = "handed-over"
	k := arrange(t, name)
	k.Secret(name, "source", "password=shared")
	sync := k.Sync(name, "sourceNamespace: handed-over, sourceSecretName: source, targetSecretName: db, deletionPolicy: Retain, "+labelled(name))
	k.AwaitData(name, "db", "password=shared")
	k.Delete(sync)
	awaitPass(k, name)

	k.Expect(awaitFailure(k, template(k, name, labelled(name)+database), "Conflict")).To(ContainSubstring("adoptExisting"))
	k.ExpectData(name, "db", "password=shared")
	awaitStatus(k, template(k, name, labelled(name)+database+", adoptExisting: true"), "Synced", 1, 0)
	k.ExpectData(name, "db", "password=shared")
}

func TestAManifestThatIsNeverSyncedLeavesAGeneratedSecretGuarded(t *testing.T) {
	t.Parallel()
	const name = "listed"
	k := shared(t)
	generating := template(k, name, applications(name)+database)
	app := k.Preview(name, kit.Labelled("test="+name))
	awaitStatus(k, generating, "Synced", 1, 0)
	before := k.Data(name, "db")

	k.Patch(app, "status: {resources: [{version: v1, kind: Secret, namespace: listed, name: db}]}")
	awaitFailure(k, generating, "Conflict")
	k.Patch(app, "status: {resources: []}")
	awaitStatus(k, generating, "Synced", 1, 0)
	k.Expect(k.Data(name, "db")).To(Equal(before))
}
