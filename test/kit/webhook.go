package kit

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/testcluster"
)

// Webhook has a mutating webhook on loopback answer the operations on a core resource in one
// namespace with a JSON patch. It takes effect after a moment, and ends when the configuration
// that it returns is deleted.
func (k *Kit) Webhook(namespace, operations, resource, patch string) client.Object {
	k.T.Helper()
	return k.serveWebhook(namespace, operations, resource, func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		patchType := admissionv1.PatchTypeJSONPatch
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, PatchType: &patchType, Patch: []byte(patch)}
		review.Request = nil
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // Fails only if the API server has left.
	})
}

// BrokenWebhook is a Webhook that is down, so that the API server answers the operations with 500.
func (k *Kit) BrokenWebhook(namespace, operations, resource string) client.Object {
	k.T.Helper()
	return k.serveWebhook(namespace, operations, resource, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the webhook is down", http.StatusServiceUnavailable)
	})
}

// HoldLimit is how long the API server waits for a HoldingWebhook.
const HoldLimit = 29 * time.Second

// Held counts the requests to a HoldingWebhook. Longest is the most nanoseconds that one has waited.
type Held struct {
	DryRuns, Waiting, Longest atomic.Int64
}

// HoldingWebhook is a Webhook that fails a dry run at once, and answers no other request.
func (k *Kit) HoldingWebhook(namespace, operations, resource string) *Held {
	k.T.Helper()
	held := &Held{}
	k.serveWebhook(namespace, operations, resource, func(_ http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &review) != nil || *review.Request.DryRun {
			held.DryRuns.Add(1)
			return
		}
		started := time.Now()
		held.Waiting.Add(1)
		<-r.Context().Done()
		held.Longest.Store(max(held.Longest.Load(), int64(time.Since(started))))
		held.Waiting.Add(-1)
	})
	return held
}

func (k *Kit) serveWebhook(namespace, operations, resource string, handler http.HandlerFunc) client.Object {
	k.T.Helper()
	server := httptest.NewTLSServer(handler)
	k.T.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return k.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: %[1]s.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  clientConfig: {url: %[2]q, caBundle: %[3]s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [%[4]s], resources: [%[5]s]}]`,
		namespace, server.URL, base64.StdEncoding.EncodeToString(certificate), operations, resource))
}

// Hang makes the operations on a core resource hang for 30 seconds, in the namespaces with testcluster.HangingLabel.
func (k *Kit) Hang(operations, resource string) *testcluster.HangingWebhook {
	k.T.Helper()
	webhook, err := k.Cluster.Hang(k.Ctx, operations, resource, 30*time.Second)
	k.Must(err)
	k.T.Cleanup(func() { k.Must(webhook.Remove(context.Background())) })
	return webhook
}
