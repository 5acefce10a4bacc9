package sharing_test

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

const canary = "canary7Qx9Zk2Lw5Vb8Nm3Tr6Yp1Hd4"

// encodings are the forms in which the canary could leak.
func encodings() []string {
	short, middle, long := md5.Sum([]byte(canary)), sha1.Sum([]byte(canary)), sha256.Sum256([]byte(canary))
	digest := rule.DigestOf(map[string][]byte{"token": []byte(canary)})
	// A hex dump breaks its lines, so a part has to be enough.
	forms := []string{canary[:8], canary[8:16], canary[16:24], fmt.Sprintf("% x", canary[:4])}
	for _, raw := range [][]byte{[]byte(canary), short[:], middle[:], long[:], digest[:]} {
		forms = append(forms, hex.EncodeToString(raw)[:16], strings.Trim(fmt.Sprintf("%d", raw[:6]), "[]"))
		for offset := range 3 {
			forms = append(forms, base64.StdEncoding.EncodeToString(raw[offset:offset+9]))
		}
	}
	return forms
}

func TestNoFailureLeaksAValue(t *testing.T) {
	k := withOwnCluster(t, "leak")
	k.Namespace("leak-quota", "test=leak")
	k.Namespace("leak-policy", "test=leak")
	k.Namespace("leak-warned", "test=leak")
	k.Namespace("leak-flaky", "test=leak")
	k.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight, namespace: leak-quota}, spec: {hard: {secrets: "0"}}}`)
	k.Patch(k.Deny("warns", "CREATE", "secrets", "request.namespace == 'leak-warned'", "string(object.data.token)"), "spec: {validationActions: [Warn]}")
	k.Deny("quotes", "CREATE", "secrets", "request.namespace == 'leak-policy'", "'exceeded quota: ' + string(object.data.token)")
	awaitDenial(k, kit.SecretNamed("leak-policy", "probe"))
	k.Secret("leak-b", "leak", "token="+canary)

	// kubectl's annotation holds the data too.
	_, err := k.KubectlInput(k.Ctx, `
{apiVersion: v1, kind: Secret, metadata: {name: leak, namespace: leak-src}, stringData: {token: `+canary+`}}
---
{apiVersion: v1, kind: Secret, metadata: {name: ignored, namespace: leak-src, labels: {berth.dev/share: "true"}}, stringData: {token: `+canary+`}}
---
{apiVersion: v1, kind: Secret, stringData: {token: `+canary+`},
 metadata: {name: typo, namespace: berth-system, labels: {berth.dev/share: "true"}, annotations: {berth.dev/namespaces: "["}}}`, "apply", "-f", "-")
	k.Must(err)
	k.Secret("leak-src", "other", "token="+canary+"2")
	k.Secret("leak-src", "garbage", ".dockerconfigjson="+canary)
	k.Secret("leak-src", "auths-1", `.dockerconfigjson={"auths":{"`+canary+`":{"auth":"`+canary+`"}}}`)
	k.Secret("leak-src", "auths-2", `.dockerconfigjson={"auths":{"`+canary+`":{"auth":"`+canary+`2"}}}`)
	k.Secret("leak-src", "auths-3", `.dockerconfigjson={"auths":"`+canary+`"}`)
	k.Secret("leak-src", "large-1", "one="+strings.Repeat(canary, 20000))
	k.Secret("leak-src", "large-2", "two="+strings.Repeat(canary, 20000))

	proxy := k.ThroughAll()
	proxy.SetFault(func(r *http.Request) testcluster.Fault {
		if strings.Contains(r.URL.Path, "/leak-flaky/") {
			return testcluster.Refuse
		}
		return testcluster.Pass
	})
	controller := k.RunAs(proxy.Identity, "--zap-log-level=127", "--zap-devel")
	k.AwaitStatus(k.Sync("leak", from("leak")), "CopiesFailed", 6, 2, 4)
	for i, broken := range []struct{ reason, sources, more string }{
		{"KeyConflict", "leak other", ""},
		{"KeyConflict", "auths-1 auths-2", ""},
		{"InvalidContent", "auths-1 garbage", ""},
		{"InvalidContent", "auths-1 auths-3", ""},
		{"InvalidContent", "garbage", ", targetType: kubernetes.io/dockerconfigjson"},
		{"TooLarge", "large-1 large-2", ""},
		{"SourceMissing", "leak absent", ""},
	} {
		var sources []string
		for name := range strings.FieldsSeq(broken.sources) {
			sources = append(sources, "{secret: {namespace: leak-src, name: "+name+"}}")
		}
		name := fmt.Sprint("broken-", i)
		sync := k.Sync(name, "targetNamespaces: [leak-a], targetSecretName: "+name+", sources: ["+strings.Join(sources, ",")+"]"+broken.more)
		k.AwaitStatus(sync, broken.reason, 1, 0, 0)
		k.AwaitEvent(sync, "Warning "+broken.reason)
	}
	k.Rotate(kit.SecretNamed("leak-a", "leak"), "token=x"+canary)
	secret := k.AwaitData("leak-a", "leak", "token="+canary)

	marks, err := json.Marshal(&corev1.Secret{ObjectMeta: secret.ObjectMeta})
	k.Must(err)
	objects, err := k.Kubectl(k.Ctx, "get", "events,secretsyncs,namespaces,serviceaccounts", "-A", "-o", "json")
	k.Must(err)
	atDestination, err := k.Destination().Kubectl(k.Ctx, "get", "events,namespaces,serviceaccounts", "-A", "-o", "json")
	k.Must(err)
	stored, err := k.Kubectl(k.Ctx, "get", "configmaps", "-n", "berth-system", "-o", "json")
	k.Must(err)
	outputs := map[string]string{
		"log": controller.Output(), "metrics": string(k.Scrape(controller)), "objects": objects + atDestination + stored, "marks": string(marks),
	}
	for command, want := range map[string]struct {
		code    int
		mention string
	}{
		"status":              {1, "broken-0"},
		"plan":                {0, "broken-0"},
		"doctor":              {1, "typo"},
		"explain leak-b":      {0, "secretsync/leak"},
		"explain leak-policy": {0, "secretsync/leak"},
	} {
		for _, line := range []string{command, command + " -ojson"} {
			output, code := k.Command(strings.Fields(line)...)
			k.Expect(code).To(Equal(want.code), "berth %s:\n%s", line, output)
			k.Expect(output).To(ContainSubstring(want.mention), "berth %s", line)
			k.Expect(json.Valid([]byte(output))).To(Equal(line != command), "berth %s:\n%s", line, output)
			outputs[line] = output
		}
	}
	k.Expect(outputs["log"]).To(And(ContainSubstring("Wrote"), ContainSubstring("ValidatingAdmissionPolicy quotes")))
	for place, text := range outputs {
		for _, form := range encodings() {
			if before, after, found := strings.Cut(text, form); found {
				t.Errorf("%s leaks the value: %s%s%s", place, before[max(0, len(before)-300):], form, after[:min(len(after), 50)])
			}
		}
	}
}
