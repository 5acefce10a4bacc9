package fleet

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/berth-dev/berth/internal/cache"
)

// traffic sees every request of one connection. It ends them with the connection, and notes what calls for a check.
type traffic struct {
	// ended is done once the connection is.
	ended context.Context
	// watchOpened asks for an early probe: a server cannot be swapped for another without breaking the watches.
	watchOpened cache.Signal
	// forbidden says that a request was answered with 403, so a right may have been withdrawn.
	forbidden atomic.Bool
}

func (t *traffic) wrap(next http.RoundTripper) http.RoundTripper {
	return trafficTransport{traffic: t, next: next}
}

type trafficTransport struct {
	*traffic
	next http.RoundTripper
}

func (t trafficTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Has("watch") {
		t.watchOpened.Notify()
	}
	ctx, cancel := context.WithCancel(request.Context())
	stop := context.AfterFunc(t.ended, cancel)
	release := func() {
		stop()
		cancel()
	}
	// AfterFunc runs in a goroutine of its own, which would let a late request out.
	if t.ended.Err() != nil {
		cancel()
	}
	reply, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	if reply.StatusCode == http.StatusForbidden {
		t.forbidden.Store(true)
	}
	reply.Body = releasingBody{ReadCloser: reply.Body, release: release}
	return reply, nil
}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
