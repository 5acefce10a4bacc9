package testcluster

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

func TestProxy(t *testing.T) {
	t.Parallel()
	c, writer := startWithWriter(t, Options{Controllers: []string{}, Lean: true})
	direct := configMapsFor(t, c.Admin.Config)
	proxy, err := c.Proxy(writer)
	must(t, err)

	for _, tc := range []struct {
		name               string
		fault              Fault
		succeeds, isStored bool
	}{
		{"pass", Pass, true, true},
		{"too-many-requests", TooManyRequests, true, true}, // The client tries again.
		{"server-error", ServerError, false, false},
		{"drop-reply", DropReply, false, true},
		{"refuse", Refuse, false, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var struck atomic.Bool
			proxy.SetFault(func(r *http.Request) Fault {
				if r.ProtoMajor != 2 {
					t.Errorf("the client spoke %s, want HTTP/2", r.Proto)
				}
				if struck.Swap(true) {
					return Pass
				}
				return tc.fault
			})
			defer proxy.SetFault(nil)
			if err := create(t.Context(), configMapsFor(t, proxy.Identity.Config), tc.name); (err == nil) != tc.succeeds {
				t.Errorf("create: got %v, want success: %t", err, tc.succeeds)
			}
			if _, err := direct.Get(t.Context(), tc.name, metav1.GetOptions{}); (err == nil) != tc.isStored {
				t.Errorf("get: got %v, want stored: %t", err, tc.isStored)
			}
		})
	}

	for format, contentType := range map[string]string{"json": runtime.ContentTypeJSON, "protobuf": runtime.ContentTypeProtobuf} {
		t.Run("watches in "+format, func(t *testing.T) {
			config := rest.CopyConfig(proxy.Identity.Config)
			config.ContentType = contentType
			open := func(options metav1.ListOptions) watch.Interface {
				w, err := configMapsFor(t, config).Watch(t.Context(), options)
				must(t, err)
				t.Cleanup(w.Stop)
				return w
			}
			start, err := direct.Create(t.Context(), configMap(format), metav1.CreateOptions{})
			must(t, err)
			isPaused := func(r *http.Request) bool { return r.URL.Query().Has("labelSelector") }
			pausable := metav1.ListOptions{ResourceVersion: start.ResourceVersion, LabelSelector: "!absent"}
			early, free := open(pausable), open(metav1.ListOptions{ResourceVersion: start.ResourceVersion})

			proxy.PauseWatches(isPaused)
			must(t, create(t.Context(), direct, format+"-held"))
			wantAdded(t, free, format+"-held")
			proxy.ResumeWatches()
			wantAdded(t, early, format+"-held")

			proxy.PauseWatches(isPaused)
			late := open(pausable)
			must(t, create(t.Context(), direct, format+"-lost"))
			wantAdded(t, free, format+"-lost")
			proxy.ExpireWatches()
			wantGone(t, early)
			wantGone(t, late)

			must(t, create(t.Context(), direct, format+"-after"))
			wantAdded(t, free, format+"-after")
			proxy.ExpireWatches()
			wantGone(t, free)
		})
	}
}

func wantAdded(t *testing.T, w watch.Interface, name string) {
	t.Helper()
	event := nextEvent(t, w)
	if added, ok := event.Object.(*corev1.ConfigMap); !ok || added.Name != name {
		t.Fatalf("got %v, want ConfigMap %s", event, name)
	}
}

func wantGone(t *testing.T, w watch.Interface) {
	t.Helper()
	if event := nextEvent(t, w); event.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Fatalf("got %v, want 410 Gone", event)
	}
	if event := nextEvent(t, w); event.Object != nil {
		t.Fatalf("got %v, want the watch to end", event)
	}
}

func nextEvent(t *testing.T, w watch.Interface) watch.Event {
	t.Helper()
	select {
	case event := <-w.ResultChan():
		return event
	case <-time.After(time.Minute):
		t.Fatal("the watch delivered nothing")
		return watch.Event{}
	}
}
