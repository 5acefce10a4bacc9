package testcluster

import (
	"context"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

func TestTheWaysToASpoke(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	first, account := startSpoke(t)
	firstUID, err := clusterUID(ctx, first.Admin)
	must(t, err)
	proxy, err := first.Proxy(account)
	must(t, err)
	wantUID := func(t *testing.T, id Identity, want types.UID) {
		t.Helper()
		if uid, err := clusterUID(ctx, id); uid != want {
			t.Fatalf("got UID %q and error %v, want %s", uid, err, want)
		}
	}

	t.Run("a certificate has its user's rights", func(t *testing.T) {
		hub, err := first.ClientCertificate(HubUser)
		must(t, err)
		wantUID(t, hub, firstUID)
		stranger, err := first.ClientCertificate("stranger")
		must(t, err)
		if _, err := clusterUID(ctx, stranger); !apierrors.IsForbidden(err) {
			t.Errorf("got %v, want Forbidden", err)
		}
	})

	t.Run("a proxy that is down breaks connections", func(t *testing.T) {
		wantUID(t, proxy.Identity, firstUID)
		before := proxy.Connections()
		proxy.Down()
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if _, err := clusterUID(brief, proxy.Identity); err == nil {
			t.Error("a request went through")
		}
		proxy.Up()
		wantUID(t, proxy.Identity, firstUID)
		if proxy.Connections() <= before {
			t.Error("the first connection is still in use")
		}
	})

	t.Run("a frozen proxy answers once it is up", func(t *testing.T) {
		proxy.Freeze()
		answer := make(chan error, 1)
		go func() {
			_, err := clusterUID(ctx, proxy.Identity)
			answer <- err
		}()
		select {
		case err := <-answer:
			t.Fatalf("the request ended with error %v, want it to wait", err)
		case <-time.After(500 * time.Millisecond):
		}
		proxy.Up()
		must(t, <-answer)
	})

	t.Run("a delay holds a request back", func(t *testing.T) {
		proxy.SetDelay(2 * time.Second)
		defer proxy.SetDelay(0)
		brief, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		if _, err := clusterUID(brief, proxy.Identity); err == nil {
			t.Error("a request was answered before the delay had passed")
		}
	})

	t.Run("a new target has the same URL and login", func(t *testing.T) {
		second, account := startSpoke(t)
		secondUID, err := clusterUID(ctx, second.Admin)
		must(t, err)
		must(t, proxy.SetTarget(account))
		wantUID(t, proxy.Identity, secondUID)
	})
}

func startSpoke(t *testing.T) (*Cluster, Identity) {
	t.Helper()
	c, err := Start(t.Context(), Options{Controllers: []string{}, Lean: true})
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	account, err := c.InstallSpoke(t.Context())
	must(t, err)
	return c, account
}

func clusterUID(ctx context.Context, id Identity) (types.UID, error) {
	client, err := kubernetes.NewForConfig(id.Config)
	if err != nil {
		return "", err
	}
	ns, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return ns.UID, nil
}
