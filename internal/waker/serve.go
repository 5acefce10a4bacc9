package waker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/sleep"
)

const (
	pollInterval = 50 * time.Millisecond
	// A Pod that has not answered after dialTimeout is taken to be behind a NetworkPolicy.
	dialTimeout = time.Second
	// A Pod without a readiness probe is ready before it listens. Some network plugins refuse in the same way.
	refusalPatience = 5 * time.Second
)

const notRunning = "This preview is asleep, or has not started yet. Open it in a browser to wake it."

var errUnreachable = errors.New("the Pod is ready, and the waker cannot reach it")

func (w *Waker) serve(response http.ResponseWriter, r *http.Request) {
	p := r.Context().Value(portKey{}).(*port)
	release := w.requests.admit(p.target.namespace)
	if release != nil {
		defer release()
	}
	if release == nil || p.isContested.Load() {
		answer(response, http.StatusServiceUnavailable, "This preview cannot be reached just now. Try again in a moment.")
		return
	}
	isIgnored := w.ignored.Has(r)
	if !isIgnored {
		p.waited(w.cluster.Quota(p.target.namespace))
		w.cluster.AskForWake(p.target.namespace)
	}
	if r.ContentLength > w.limits.BodyBytes {
		answer(response, http.StatusRequestEntityTooLarge, fmt.Sprintf("While this preview wakes, it takes no body of over %d bytes. Try again in a moment.", w.limits.BodyBytes))
		return
	}

	ctx, cancel := context.WithTimeout(r.Context(), w.limits.Request)
	defer cancel()
	deadline, _ := ctx.Deadline()
	control := http.NewResponseController(response)
	_ = control.SetWriteDeadline(deadline) // Both protocols have deadlines.
	if r.ProtoMajor == 2 {
		// There the header's deadline would close the body for good, while the request is held.
		_ = control.SetReadDeadline(deadline)
	}
	wantsPage, hold := isBrowser(r), w.limits.Hold
	if isIgnored || wantsPage {
		hold = 0
	}
	switch pod, err := w.awaitPod(ctx, p.target, hold); {
	case pod != nil:
		_ = control.SetReadDeadline(deadline)
		w.forward(response, r.WithContext(ctx), pod)
	case isIgnored && (!onlyReads(r) || isPrefetch(r)):
		// A sender would take a 200 to mean that it has been heard, and a browser would show it in place of the page.
		answer(response, http.StatusServiceUnavailable, notRunning)
	case isIgnored && r.URL.Path == robotsPath:
		answer(response, http.StatusOK, "User-agent: *\nDisallow: /")
	case isIgnored:
		answer(response, http.StatusOK, notRunning)
	case wantsPage:
		w.showPage(response, p)
	case errors.Is(err, errUnreachable):
		// This reference means the same URL, whatever an ingress controller has made of its host and path.
		response.Header().Set("Location", "?"+r.URL.RawQuery)
		answer(response, http.StatusTemporaryRedirect, "This preview is awake now. Send the request again.")
	default:
		answer(response, http.StatusServiceUnavailable, "This preview has not started yet. Try again in a moment.")
	}
}

func isBrowser(r *http.Request) bool {
	mode := r.Header.Get("Sec-Fetch-Mode")
	// Browsers send that header only over HTTPS. Java asks for HTML by default, and is none.
	asksForPage := mode == "navigate" || mode == "" && strings.Contains(r.Header.Get("Accept"), "text/html") && !strings.HasPrefix(r.UserAgent(), "Java/")
	return asksForPage && r.Method == http.MethodGet && r.Header.Get("Upgrade") == ""
}

func answer(response http.ResponseWriter, status int, text string) {
	response.Header().Set("Cache-Control", "no-store")
	if status == http.StatusServiceUnavailable {
		response.Header().Set("Retry-After", "5")
	}
	http.Error(response, text, status)
}

// awaitPod connects to a ready Pod of the target. It returns no connection and no error if there is none in time.
func (w *Waker) awaitPod(ctx context.Context, t target, hold time.Duration) (net.Conn, error) {
	started := time.Now()
	var refusedAt time.Time
	for {
		ready, _ := w.podsOf(t)
		if len(ready) == 0 {
			refusedAt = time.Time{}
		} else {
			pod, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", ready[rand.IntN(len(ready))])
			if err == nil {
				return pod, nil
			}
			refusedAt = cmp.Or(refusedAt, time.Now())
			// A Pod that has just gone does not answer either.
			if still, _ := w.podsOf(t); len(still) > 0 && (os.IsTimeout(err) || time.Since(refusedAt) > refusalPatience) {
				return nil, errUnreachable
			}
		}
		if time.Since(started) >= hold || !cache.Sleep(ctx, pollInterval) {
			return nil, nil
		}
		// The first write may have failed.
		w.cluster.AskForWake(t.namespace)
	}
}

// podsOf has the addresses of the target's ready Pods, as Kubernetes lists them. The waker connects to no other.
func (w *Waker) podsOf(t target) (ready []string, hasPods bool) {
	for _, s := range w.cluster.Slices(t.namespace) {
		i := slices.IndexFunc(s.Ports, func(p sleep.Port) bool { return p.Name == t.port })
		if !s.ListsPods || s.Service != t.service || i < 0 {
			continue
		}
		hasPods = hasPods || s.HasPods
		for _, pod := range s.Ready {
			ready = append(ready, net.JoinHostPort(pod.Address, strconv.Itoa(int(s.Ports[i].Number))))
		}
	}
	return ready, hasPods
}

// forward passes a request on as it came, over a connection that it closes.
func (w *Waker) forward(response http.ResponseWriter, r *http.Request, pod net.Conn) {
	defer pod.Close()
	transport := &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return pod, nil },
		DisableKeepAlives: true, DisableCompression: true, Protocols: &http.Protocols{}, MaxResponseHeaderBytes: 2 * int64(w.limits.HeaderBytes),
	}
	transport.Protocols.SetHTTP1(r.ProtoMajor == 1)
	transport.Protocols.SetUnencryptedHTTP2(r.ProtoMajor == 2)
	r.Body = http.MaxBytesReader(response, r.Body, w.limits.BodyBytes)
	proxy := &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host, request.Out.URL.RawQuery = "http", pod.RemoteAddr().String(), r.URL.RawQuery
			for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				request.Out.Header[name] = r.Header[name]
			}
		},
		ErrorHandler: func(response http.ResponseWriter, _ *http.Request, err error) {
			status := http.StatusBadGateway
			if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
				status = http.StatusRequestEntityTooLarge
			}
			answer(response, status, "The preview is awake, and the request did not get through. Try again.")
		},
	}
	proxy.ServeHTTP(response, r)
}
