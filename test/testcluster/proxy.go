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
	"time"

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
	network  *network
	upstream atomic.Pointer[upstream]

	delay      atomic.Int64 // A time.Duration.
	replyBytes atomic.Int64

	mu      sync.Mutex
	fault   func(*http.Request) Fault
	paused  func(*http.Request) bool
	watches map[*openWatch]struct{}
}

// upstream is the API server behind a Proxy, and the token to use there.
type upstream struct {
	url       *url.URL
	transport *http.Transport
	token     string
}

func newUpstream(id Identity) (*upstream, error) {
	server, err := url.Parse(id.Config.Host)
	if err != nil {
		return nil, err
	}
	trust, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: id.Config.CAData}})
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true, DisableCompression: true}
	return &upstream{url: server, transport: transport, token: id.Config.BearerToken}, nil
}

// Proxy starts a proxy that is reached as id. It gives no token to a client that brings none, so
// it opens nothing to other users of the machine.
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
	target, err := newUpstream(id)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	p := &Proxy{network: newNetwork(listener), watches: map[*openWatch]struct{}{}}
	p.upstream.Store(target)
	if p.Identity, err = c.redirect(id, listener.Addr().String()); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	p.server = &http.Server{
		Handler:   http.HandlerFunc(p.serve),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
		ErrorLog:  log.New(io.Discard, "", 0), // Broken connections are the point here.
	}
	go func() { _ = p.server.ServeTLS(p.network, "", "") }() // Returns once Close is called.
	c.proxies = append(c.proxies, p)
	return p, nil
}

// Close stops the proxy and breaks its connections. Stopping the cluster does so too.
func (p *Proxy) Close() {
	p.Down()             // A frozen connection would hold up the server's Close.
	_ = p.server.Close() // Nobody can act on a listener that fails to close.
	p.upstream.Load().transport.CloseIdleConnections()
}

// SetTarget breaks the open connections and leads new ones to id's cluster. A request with the
// token of the proxy's Identity goes on with id's, so a client finds another cluster behind the
// same URL, certificate and login.
func (p *Proxy) SetTarget(id Identity) error {
	target, err := newUpstream(id)
	if err != nil {
		return err
	}
	previous := p.upstream.Swap(target)
	p.network.breakConnections()
	previous.transport.CloseIdleConnections()
	return nil
}

// SetDelay has each new request wait first, as a longer round trip would. Watch events do not wait.
func (p *Proxy) SetDelay(delay time.Duration) { p.delay.Store(int64(delay)) }

// SetFault has choose decide each new request's fate; nil lets all pass. It is called from many
// goroutines at once.
func (p *Proxy) SetFault(choose func(*http.Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = choose
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	time.Sleep(time.Duration(p.delay.Load()))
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
	target := p.upstream.Load()
	reverse := httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target.url)
			if r.In.Header.Get("Authorization") == "Bearer "+p.Identity.Config.BearerToken {
				r.Out.Header.Set("Authorization", "Bearer "+target.token)
			}
			r.Out.Header.Del("Accept-Encoding") // A compressed watch could not be cut between events.
		},
		Transport:      target.transport,
		FlushInterval:  -1,
		ModifyResponse: onReply,
		// An API server that is down gives no answer, so the proxy gives none either.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     p.server.ErrorLog,
	}
	if !r.URL.Query().Has("watch") {
		w = countingWriter{ResponseWriter: w, count: &p.replyBytes}
	}
	reverse.ServeHTTP(w, r)
}

// ReplyBytes is the size of all the replies that have been passed on so far, but for watches.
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
