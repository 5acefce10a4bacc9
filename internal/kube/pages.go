package kube

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The API server pages by count, and an object can have a hundred bytes or a million. So the
// size of each page follows from the last, and a reply that grows too large is dropped half-way.
const (
	firstPageSize  = 100
	maxPageSize    = 1000
	idealPageBytes = 2 << 20
	maxPageBytes   = 2 * idealPageBytes
	// shrinkFactor takes the first page size to one that suits the largest Secrets in two steps.
	shrinkFactor = 8
)

// ErrReplyTooLarge ends the request for a page. It is no failure, since ReadPages asks again for a smaller one.
var ErrReplyTooLarge = errors.New("the reply is too large")

// PageReader lists one page with the options' Limit, Continue and ResourceVersion. It returns the page's continue token.
type PageReader func(ctx context.Context, options metav1.ListOptions) (next string, err error)

// ReadPages reads a whole list, with at most 4 MiB of it in memory at once. With fromCache it first asks
// the API server's watch cache, which is cheap and may lag, but gives the whole list in one reply.
func ReadPages(ctx context.Context, fromCache bool, read PageReader) error {
	// client-go would log each reply that is dropped as an error.
	ctx = logr.NewContext(ctx, logr.Discard())
	options := metav1.ListOptions{Limit: firstPageSize}
	if fromCache {
		options = metav1.ListOptions{ResourceVersion: "0"}
	}
	// Once a page has been too large, large objects lie ahead, and pages grow with more care.
	maxGrowth := int64(maxPageSize)
	for {
		meter := &replyMeter{unlimited: options.Limit == 1}
		next, err := read(context.WithValue(ctx, replyMeterKey{}, meter), options)
		switch {
		case errors.Is(err, ErrReplyTooLarge) && options.Limit == 0:
			options = metav1.ListOptions{Limit: firstPageSize}
		case errors.Is(err, ErrReplyTooLarge):
			options.Limit, maxGrowth = max(options.Limit/shrinkFactor, 1), 2
		case err != nil || next == "":
			return err
		default:
			idealSize := options.Limit * idealPageBytes / max(meter.bytes, 1)
			options = metav1.ListOptions{Continue: next, Limit: min(max(idealSize, 1), maxGrowth*options.Limit, maxPageSize)}
		}
	}
}

type replyMeterKey struct{}

// replyMeter counts the bytes of a reply, and ends it past maxPageBytes.
type replyMeter struct {
	io.ReadCloser
	// unlimited is for a page of one object, which cannot be made smaller.
	unlimited bool
	bytes     int64
}

func (m *replyMeter) Read(buffer []byte) (int, error) {
	n, err := m.ReadCloser.Read(buffer)
	m.bytes += int64(n)
	if m.bytes > maxPageBytes && !m.unlimited {
		return 0, ErrReplyTooLarge
	}
	return n, err
}

// meteredTransport passes the replies to ReadPages through its replyMeter.
type meteredTransport struct {
	next http.RoundTripper
}

func (t meteredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := t.next.RoundTrip(request)
	if meter, metered := request.Context().Value(replyMeterKey{}).(*replyMeter); metered && err == nil {
		meter.ReadCloser, meter.bytes = reply.Body, 0
		reply.Body = meter
	}
	return reply, err
}

// WrappedRoundTripper lets client-go reach the transport below, to cancel a request.
func (t meteredTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
