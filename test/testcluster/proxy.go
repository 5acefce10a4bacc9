package testcluster

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// Fault is what a Proxy does with a request.
type Fault int

const (
	// Pass forwards the request and its reply.
	Pass Fault = iota
	// TooManyRequests answers 429 with a Retry-After of one second, without forwarding.
	TooManyRequests
	// ServerError answers 500 without forwarding.
	ServerError
	// DropReply forwards the request and then aborts, so the client cannot know that it went through.
	DropReply
	// Refuse aborts without forwarding.
	Refuse
	// Unauthorized answers 401 without forwarding.
	Unauthorized
	// Hang neither forwards nor answers, until the client gives up.
	Hang
)

// Proxy stands between a client and the API server, and misbehaves on request.
type Proxy struct {
	// Identity reaches the API server through the proxy.
	Identity Identity

	server   *http.Server
	upstream *http.Transport
	target   *url.URL

	replyBytes atomic.Int64

	mu      sync.Mutex
	fault   func(*http.Request) Fault
	paused  func(*http.Request) bool
	watches map[*openWatch]struct{}
}

// Proxy starts a proxy that is reached as id. It passes the client's token on and holds none
// itself, so it opens nothing to other users of the machine.
func (c *Cluster) Proxy(id Identity) (*Proxy, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return nil, errStopped
	}
	certificate, err := tls.LoadX509KeyPair(c.path(certificateFile), c.path(keyFile))
	if err != nil {
		return nil, err
	}
	trust, err := rest.TLSConfigFor(c.Admin.Config)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		upstream: &http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true, DisableCompression: true},
		target:   &url.URL{Scheme: "https", Host: c.apiAddress},
		watches:  map[*openWatch]struct{}{},
	}
	if p.Identity, err = c.redirect(id, listener.Addr().String()); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	p.server = &http.Server{
		Handler:   http.HandlerFunc(p.serve),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
		ErrorLog:  log.New(io.Discard, "", 0), // Broken connections are the point here.
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }() // Returns once Close is called.
	c.proxies = append(c.proxies, p)
	return p, nil
}

// Close stops the proxy and breaks its connections. Stopping the cluster does so too.
func (p *Proxy) Close() {
	_ = p.server.Close() // Nobody can act on a listener that fails to close.
	p.upstream.CloseIdleConnections()
}

// SetFault has choose decide each new request's fate; nil lets all pass. It is called from many
// goroutines at once.
func (p *Proxy) SetFault(choose func(*http.Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = choose
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	choose := p.fault
	p.mu.Unlock()
	fault := Pass
	if choose != nil {
		fault = choose(r)
	}
	switch fault {
	case Pass:
		p.forward(w, r, p.interceptWatch)
	case TooManyRequests:
		w.Header().Set("Retry-After", "1")
		writeStatus(w, apierrors.NewTooManyRequests("injected by the test proxy", 1))
	case ServerError:
		writeStatus(w, apierrors.NewInternalError(errors.New("injected by the test proxy")))
	case DropReply:
		p.forward(w, r, func(*http.Response) error { return http.ErrAbortHandler })
	case Unauthorized:
		writeStatus(w, apierrors.NewUnauthorized("injected by the test proxy"))
	case Hang:
		_, _ = io.Copy(io.Discard, r.Body) // The server notices a client that has left only once the body is read.
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case Refuse:
		panic(http.ErrAbortHandler)
	}
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, onReply func(*http.Response) error) {
	reverse := httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(p.target)
			r.Out.Header.Del("Accept-Encoding") // A compressed watch could not be cut between events.
		},
		Transport:      p.upstream,
		FlushInterval:  -1,
		ModifyResponse: onReply,
		// An API server that is down gives no answer, so the proxy gives none either.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     p.server.ErrorLog,
	}
	reverse.ServeHTTP(countingWriter{ResponseWriter: w, count: &p.replyBytes}, r)
}

// ReplyBytes is the size of all the replies and watch events that have been passed on so far.
func (p *Proxy) ReplyBytes() int64 { return p.replyBytes.Load() }

type countingWriter struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (w countingWriter) Write(data []byte) (int, error) {
	w.count.Add(int64(len(data)))
	return w.ResponseWriter.Write(data)
}

// Unwrap lets the reverse proxy flush.
func (w countingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func writeStatus(w http.ResponseWriter, failure *apierrors.StatusError) {
	status := failure.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // Fails only if the client has left.
}
