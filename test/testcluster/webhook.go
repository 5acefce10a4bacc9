package testcluster

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// HangingLabel is "true" on the namespaces in which a HangingWebhook applies.
const HangingLabel = "example.com/hanging"

// HangingWebhook is an admission webhook on loopback that never answers.
type HangingWebhook struct {
	cluster *Cluster
	server  *httptest.Server
	closed  chan struct{}
	// waiting and ended count the calls that are hanging, and those that the API server has given up.
	waiting, ended atomic.Int64
}

// Hang makes the operations on a core resource hang for timeout, and then fail. It returns once that is in effect.
func (c *Cluster) Hang(ctx context.Context, operations, resource string, timeout time.Duration) (*HangingWebhook, error) {
	h := &HangingWebhook{cluster: c, closed: make(chan struct{})}
	var probed atomic.Bool
	h.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/probe" {
			probed.Store(true)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body) // The server notices a client that has left only once the body is read.
		h.waiting.Add(1)
		defer h.waiting.Add(-1)
		select {
		case <-r.Context().Done():
			h.ended.Add(1)
		case <-h.closed:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	h.server.EnableHTTP2, h.server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	h.server.StartTLS()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: h.server.Certificate().Raw})
	_, err := c.KubectlInput(ctx, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hanging}
webhooks:
- name: hanging.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: %[6]d
  clientConfig: {url: "%[1]s", caBundle: %[2]s}
  namespaceSelector: {matchLabels: {%[3]s: "true"}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [%[4]s], resources: [%[5]s]}]
- name: probe.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  clientConfig: {url: "%[1]s/probe", caBundle: %[2]s}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]`,
		h.server.URL, base64.StdEncoding.EncodeToString(certificate), HangingLabel, operations, resource, int(timeout.Seconds())),
		"apply", "-f", "-")
	if err == nil {
		err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			_, err := c.Kubectl(ctx, "create", "configmap", "probe", "--dry-run=server")
			return probed.Load(), err
		})
	}
	if err != nil {
		return nil, errors.Join(err, h.Remove(ctx))
	}
	return h, nil
}

// Waiting is how many requests hang at present.
func (h *HangingWebhook) Waiting() int { return int(h.waiting.Load()) }

// Ended is how many have stopped hanging, because they timed out or their client left.
func (h *HangingWebhook) Ended() int { return int(h.ended.Load()) }

// Remove fails the requests that hang, and deletes the webhook. It may be called again.
func (h *HangingWebhook) Remove(ctx context.Context) error {
	select {
	case <-h.closed:
		return nil
	default:
	}
	_, err := h.cluster.Kubectl(ctx, "delete", "--ignore-not-found", "validatingwebhookconfiguration", "hanging")
	close(h.closed)
	h.server.Close()
	return err
}
