package login

import (
	"context"
	"net/http"
	"slices"
)

// transport adds the credentials to each request, and guards each reply.
type transport struct {
	// lifetime ends when the Connection is closed.
	lifetime     context.Context
	next         *http.Transport
	credentials  credentials
	proxySecrets secrets
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := t.send(request)
	if err != nil && t.lifetime.Err() != nil {
		// client-go would take the closed socket's own error for a passing fault, and retry.
		return nil, ErrClosed
	}
	return reply, err
}

func (t *transport) send(request *http.Request) (*http.Response, error) {
	auth, err := t.authorize(request.Context())
	if err != nil {
		// A RoundTripper must close the body, also when it sends nothing.
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	if auth.header != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", auth.header)
	}

	hidden := slices.Concat(auth.secrets, t.proxySecrets)
	reply, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, hidden.scrubError(err)
	}
	if reply.StatusCode == http.StatusUnauthorized {
		t.credentials.rejected(auth)
	}
	if err := guardReply(request, reply, hidden); err != nil {
		_ = reply.Body.Close()
		return nil, hidden.scrubError(err)
	}
	return reply, nil
}

func (t *transport) authorize(ctx context.Context) (authorization, error) {
	if t.lifetime.Err() != nil {
		return authorization{}, ErrClosed
	}
	return t.credentials.get(ctx, t.lifetime)
}

// WrappedRoundTripper lets client-go reach the transport below, to cancel a request.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }
