package testcluster

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"
)

// openWatch is a watch on its way through a Proxy, whose mutex guards held and expired.
type openWatch struct {
	request  *http.Request
	upstream io.ReadCloser
	format   runtime.SerializerInfo

	held    chan struct{} // Not nil while paused, and closed when the pause ends.
	expired bool
}

// PauseWatches holds back the events of the watches that match, open and new alike, in place of
// any earlier pause. A nil match means all. match must not call the proxy's methods.
func (p *Proxy) PauseWatches(match func(*http.Request) bool) {
	if match == nil {
		match = func(*http.Request) bool { return true }
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setPause(match)
}

// ResumeWatches ends the pause and delivers the events that were held back.
func (p *Proxy) ResumeWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setPause(nil)
}

// ExpireWatches ends the pause by throwing the held events away and closing the paused watches
// with 410 Gone, which makes their clients list again. With no pause it closes every watch so.
func (p *Proxy) ExpireWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.watches {
		if p.paused == nil || w.held != nil {
			w.expired = true
			_ = w.upstream.Close() // Wakes a relay that is waiting for an event.
		}
	}
	p.setPause(nil)
}

// OpenWatches counts the watches of a resource that are open.
func (p *Proxy) OpenWatches(resource string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := 0
	for w := range p.watches {
		if path.Base(w.request.URL.Path) == resource {
			count++
		}
	}
	return count
}

func (p *Proxy) setPause(match func(*http.Request) bool) {
	p.paused = match
	for w := range p.watches {
		p.applyPause(w)
	}
}

func (p *Proxy) applyPause(w *openWatch) {
	switch hold := p.paused != nil && !w.expired && p.paused(w.request); {
	case hold && w.held == nil:
		w.held = make(chan struct{})
	case !hold && w.held != nil:
		close(w.held)
		w.held = nil
	}
}

// interceptWatch routes the body of a watch through relay, and leaves other replies alone.
func (p *Proxy) interceptWatch(reply *http.Response) error {
	isWatch, _ := strconv.ParseBool(reply.Request.URL.Query().Get("watch"))
	if !isWatch || reply.StatusCode != http.StatusOK {
		return nil
	}
	mediaType, _, err := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	if err != nil {
		return err
	}
	format, known := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	if !known {
		return fmt.Errorf("cannot relay a watch in %s", mediaType)
	}
	w := &openWatch{request: reply.Request, upstream: reply.Body, format: format}
	p.mu.Lock()
	p.watches[w] = struct{}{}
	p.applyPause(w)
	p.mu.Unlock()

	body, client := io.Pipe()
	reply.Body = body
	reply.ContentLength = -1
	reply.Header.Del("Content-Length")
	go func() {
		defer w.upstream.Close()
		client.CloseWithError(p.relay(w, client))
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches, w)
	}()
	return nil
}

// relay passes on whole events, so that a 410 can follow any of them. While it is paused, later
// events wait in the connection's buffers.
func (p *Proxy) relay(w *openWatch, client io.Writer) error {
	events := bufio.NewReader(w.upstream)
	for {
		event, err := readEvent(events, w.format.MediaType)
		if expired := p.awaitRelease(w); expired {
			return writeGone(client, w.format)
		}
		if err != nil {
			return err
		}
		if _, err := client.Write(event); err != nil {
			return err
		}
	}
}

func (p *Proxy) awaitRelease(w *openWatch) (expired bool) {
	for {
		p.mu.Lock()
		held, expired := w.held, w.expired
		p.mu.Unlock()
		if held == nil {
			return expired
		}
		select {
		case <-held:
		case <-w.request.Context().Done():
			return false
		}
	}
}

// readEvent returns one event with its framing: a line of JSON, or protobuf after its length.
func readEvent(events *bufio.Reader, mediaType string) ([]byte, error) {
	if mediaType != runtime.ContentTypeProtobuf {
		return events.ReadBytes('\n')
	}
	const prefix = 4
	length, err := events.Peek(prefix)
	if err != nil {
		return nil, err
	}
	event := make([]byte, prefix+binary.BigEndian.Uint32(length))
	_, err = io.ReadFull(events, event)
	return event, err
}

func writeGone(client io.Writer, format runtime.SerializerInfo) error {
	status := apierrors.NewResourceExpired("too old resource version: expired by the test proxy").Status()
	status.APIVersion, status.Kind = "v1", "Status"
	stream := streaming.NewEncoder(format.StreamSerializer.NewFrameWriter(client), format.StreamSerializer)
	return restwatch.NewEncoder(stream, format.Serializer).Encode(&watch.Event{Type: watch.Error, Object: &status})
}
