package login

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

const (
	// maxReplyBytes bounds a reply, or one event of a watch, after decompression. It is four
	// times the largest page that kube.ReadPages takes, and client-go's own bound for an event.
	maxReplyBytes = 16 << 20
	maxErrorBytes = 64 << 10
	// maxRetryAfter bounds, in seconds, how long a server can put client-go to sleep before a retry.
	maxRetryAfter = 5
)

// ErrReplyTooLarge ends a reply, or a watch with an event, that no API server would send.
var ErrReplyTooLarge = fmt.Errorf("the cluster sent a reply of more than %d MiB", maxReplyBytes>>20)

// guardReply refuses a redirect, bounds the body, and takes the secrets out of an error.
func guardReply(request *http.Request, reply *http.Response, hidden secrets) error {
	for _, values := range reply.Header {
		for i, value := range values {
			values[i] = string(hidden.scrub([]byte(value)))
		}
	}
	isWatch, _ := strconv.ParseBool(request.URL.Query().Get("watch"))
	switch code := reply.StatusCode; {
	case code < http.StatusOK:
		return fmt.Errorf("the server answered with HTTP %d, which no API server does", code)
	case code >= http.StatusBadRequest:
		return guardFailure(reply, hidden)
	case code >= http.StatusMultipleChoices:
		return fmt.Errorf("the server answered with a redirect (HTTP %d), which Berth never follows; "+
			"put the API server's own URL in the cluster Secret", code)
	case code == http.StatusOK && isWatch:
		reply.Body = newWatchBody(reply, hidden)
	default:
		reply.Body = &boundedBody{ReadCloser: reply.Body, left: maxReplyBytes, hidden: hidden}
	}
	return nil
}

// guardFailure prepares a reply that client-go will quote in an error.
func guardFailure(reply *http.Response, hidden secrets) error {
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxErrorBytes+1))
	if err != nil {
		return err
	}
	_ = reply.Body.Close()
	if len(body) > maxErrorBytes {
		// A cut could leave half of a secret, so the status code has to speak for itself.
		body = nil
	}
	reply.Body, reply.ContentLength = io.NopCloser(bytes.NewReader(hidden.scrub(body))), int64(len(body))

	if seconds, err := strconv.Atoi(reply.Header.Get("Retry-After")); err == nil && seconds > maxRetryAfter {
		reply.Header.Set("Retry-After", strconv.Itoa(maxRetryAfter))
	}
	return nil
}

// boundedBody fails when it runs over, where io.LimitReader would make a cut reply look whole.
type boundedBody struct {
	io.ReadCloser
	left   int
	hidden secrets
}

func (b *boundedBody) Read(buffer []byte) (int, error) {
	if b.left < 0 {
		return 0, ErrReplyTooLarge
	}
	n, err := b.ReadCloser.Read(buffer[:min(len(buffer), b.left+1)])
	b.left -= n
	switch {
	case b.left < 0:
		return 0, ErrReplyTooLarge
	case err == io.EOF:
		return n, io.EOF
	default:
		return n, b.hidden.scrubError(err)
	}
}
