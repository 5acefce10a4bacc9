package login

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"mime"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// lengthBytes is the size of the length that precedes each event of a protobuf watch.
const lengthBytes = 4

// watchBody passes on a watch one whole event at a time. A watch has no end, so the bound is on
// each event. client-go has such a bound, but in JSON it applies it after reading the event whole.
type watchBody struct {
	source *boundedBody
	// decoder is nil for protobuf.
	decoder *json.Decoder
	unread  []byte
}

func newWatchBody(reply *http.Response, hidden secrets) *watchBody {
	body := &watchBody{source: &boundedBody{ReadCloser: reply.Body, hidden: hidden}}
	// client-go too picks its decoder by the reply's type, and falls back on JSON.
	if mediaType, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type")); mediaType != runtime.ContentTypeProtobuf {
		body.decoder = json.NewDecoder(body.source)
	}
	return body
}

func (b *watchBody) Read(buffer []byte) (int, error) {
	if len(b.unread) == 0 {
		// An empty slice would keep the last event in memory for as long as the next one takes.
		b.unread = nil
		event, err := b.nextEvent()
		if err != nil {
			return 0, err
		}
		// Other events stay as they are: an object may hold the same text as a password.
		if b.source.hidden.foundIn(event) && b.isError(event) {
			event = b.source.hidden.scrub(event)
		}
		b.unread = event
	}
	n := copy(buffer, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

func (b *watchBody) Close() error { return b.source.Close() }

// nextEvent returns an event with its framing.
func (b *watchBody) nextEvent() ([]byte, error) {
	b.source.left = maxReplyBytes
	if b.decoder != nil {
		var event json.RawMessage
		err := b.decoder.Decode(&event)
		return append(event, '\n'), err
	}

	var header [lengthBytes]byte
	if _, err := io.ReadFull(b.source, header[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header[:])
	if length > maxReplyBytes {
		return nil, ErrReplyTooLarge
	}
	event := make([]byte, lengthBytes+length)
	copy(event, header[:])
	_, err := io.ReadFull(b.source, event[lengthBytes:])
	return event, err
}

func (b *watchBody) isError(event []byte) bool {
	var decoded metav1.WatchEvent
	var err error
	if b.decoder != nil {
		err = json.Unmarshal(event, &decoded)
	} else {
		err = decoded.Unmarshal(event[lengthBytes:])
	}
	return err != nil || decoded.Type == string(watch.Error)
}
