// Package waker answers the requests to sleeping namespaces. Berth's EndpointSlices lead each port of each
// Service to a port of its own here, so the port alone says which Service a request came for.
package waker

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"

	"github.com/berth-dev/berth/internal/sleep"
)

// Limits bound what visitors can make the waker do.
type Limits struct {
	// Connections are bounded for each namespace and in all, and so are the requests on them.
	// Once half of all are in use, a namespace gets no more than Reserve, so that some are left for each of the others.
	PerNamespace, InAll, Reserve int
	HeaderBytes                  int
	BodyBytes                    int64
	// Header is the time for a request's header, Hold for a ready Pod, and Request for the whole of a request or an upgraded connection.
	Header, Hold, Request time.Duration
	// GiveUp is how long the page waits for a ready Pod.
	GiveUp time.Duration
	// Linger is how long a port stays with its Service once no slice leads there, since proxies learn of that late.
	Linger time.Duration
}

// DefaultLimits are those of berth waker.
func DefaultLimits() Limits {
	return Limits{
		PerNamespace: 256, InAll: 1024, Reserve: 8, HeaderBytes: 32 << 10, BodyBytes: 64 << 20,
		Header: 5 * time.Second, Hold: time.Minute, Request: 10 * time.Minute, GiveUp: 5 * time.Minute, Linger: time.Minute,
	}
}

// Cluster is what the waker knows of its cluster. Only AskForWake sends a request.
type Cluster interface {
	// Slices are those of one namespace, or of all for an empty one.
	Slices(namespace string) []*sleep.Slice
	// Quota is nil for a namespace that is awake.
	Quota(namespace string) *sleep.Quota
	// AskForWake does not wait, and sends nothing if a wake has been asked for.
	AskForWake(namespace string)
}

// Waker is the HTTP server on all of its ports.
type Waker struct {
	cluster Cluster
	limits  Limits
	ignored *Ignored
	log     logr.Logger
	server  *http.Server
	// host is the address to listen on, or empty for all.
	host string

	connections, requests *admission
	// ports belong to the one caller of Sync.
	ports map[int32]*port
}

// New makes a Waker that listens on no port yet.
func New(cluster Cluster, host string, limits Limits, ignored *Ignored, log logr.Logger) *Waker {
	w := &Waker{
		cluster: cluster, host: host, limits: limits, ignored: ignored, log: log,
		connections: newAdmission(limits), requests: newAdmission(limits), ports: map[int32]*port{},
	}
	w.server = &http.Server{
		Handler: http.HandlerFunc(w.serve), Protocols: &http.Protocols{}, ErrorLog: quiet,
		ReadTimeout: limits.Header, WriteTimeout: limits.Header, MaxHeaderBytes: limits.HeaderBytes, DisableGeneralOptionsHandler: true,
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerConnection: 64 << 10, MaxReceiveBufferPerStream: 64 << 10, MaxReadFrameSize: 16 << 10},
		BaseContext: func(listener net.Listener) context.Context {
			return context.WithValue(context.Background(), portKey{}, listener)
		},
	}
	w.server.Protocols.SetHTTP1(true)
	w.server.Protocols.SetUnencryptedHTTP2(true)
	// A connection that a proxy kept would hold the waker in the path of an awake preview.
	w.server.SetKeepAlivesEnabled(false)
	return w
}

// quiet takes the errors that any visitor can cause.
var quiet = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)

// Shutdown closes the ports, and waits for the requests until ctx ends.
func (w *Waker) Shutdown(ctx context.Context) error { return w.server.Shutdown(ctx) }
