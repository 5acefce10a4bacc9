package kit

import (
	"net/http"

	"github.com/berth-dev/berth/test/testcluster"
)

// Through starts a fault-injecting proxy. Pass its Identity to RunAs.
func (k *Kit) Through() *testcluster.Proxy {
	k.T.Helper()
	proxy, err := k.Proxy(k.Berth)
	k.Must(err)
	k.T.Cleanup(proxy.Close)
	return proxy
}

// Proxies stand between the controller and each cluster that it uses, and misbehave alike.
type Proxies struct {
	// Identity is for RunAs.
	Identity testcluster.Identity

	all []*testcluster.Proxy
}

// ThroughAll is Through for the hub and the destination. It changes the URL in a remote cluster's
// Secret, so Applications must name that cluster.
func (k *Kit) ThroughAll() Proxies {
	k.T.Helper()
	hub := k.Through()
	proxies := Proxies{Identity: hub.Identity, all: []*testcluster.Proxy{hub}}
	if k.toRemote() {
		destination := k.Destination().Through()
		k.Must(k.register(k.Ctx, destination.Identity))
		proxies.all = append(proxies.all, destination)
	}
	return proxies
}

// SetFault calls SetFault on each proxy.
func (p Proxies) SetFault(choose func(*http.Request) testcluster.Fault) {
	for _, proxy := range p.all {
		proxy.SetFault(choose)
	}
}

// PauseWatches calls PauseWatches on each proxy.
func (p Proxies) PauseWatches(match func(*http.Request) bool) {
	for _, proxy := range p.all {
		proxy.PauseWatches(match)
	}
}
