package waker

import (
	"cmp"
	"context"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/sleep"
)

// target is one port of one Service.
type target struct {
	namespace, service, port string
}

// portKey finds the *port in a request's context.
type portKey struct{}

// port is a listener, which never changes its target.
type port struct {
	net.Listener
	target      target
	connections *admission
	// isContested says that a slice of another target leads here. Nobody can tell whose a request is then.
	isContested atomic.Bool
	wantedAt    time.Time

	mu sync.Mutex
	// waitingSince is when the first request came in the sleep that has this quota.
	waitingSince time.Time
	quota        types.UID
}

// Sync opens the ports that the slices lead to, and closes those that none has led to for a while. It must not be called concurrently.
func (w *Waker) Sync(ctx context.Context) {
	now, wanted := time.Now(), map[int32][]target{}
	for _, s := range w.cluster.Slices("") {
		for _, p := range s.Ports {
			if s.LeadsToWaker && p.Number >= sleep.FirstWakerPort && p.Number <= sleep.LastWakerPort {
				wanted[p.Number] = append(wanted[p.Number], target{namespace: s.Namespace, service: s.Service, port: p.Name})
			}
		}
	}
	for number, p := range w.ports {
		if slices.Contains(wanted[number], p.target) {
			p.wantedAt = now
		}
		p.isContested.Store(hasOther(wanted[number], p.target))
		if now.Sub(p.wantedAt) > w.limits.Linger {
			p.Close()
			delete(w.ports, number)
		}
	}
	for number, targets := range wanted {
		if w.ports[number] != nil {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(w.host, strconv.Itoa(int(number))))
		if err != nil {
			w.log.Error(err, "Cannot listen for a Service", "namespace", targets[0].namespace, "service", targets[0].service)
			continue
		}
		p := &port{Listener: listener, target: targets[0], connections: w.connections, wantedAt: now}
		p.isContested.Store(hasOther(targets, p.target))
		w.ports[number] = p
		go func() { _ = w.server.Serve(p) }() // It ends when the port is closed.
	}
}

func hasOther(targets []target, own target) bool {
	return slices.ContainsFunc(targets, func(t target) bool { return t != own })
}

const tooBusy = "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 5\r\nCache-Control: no-store\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"

// Accept refuses the connections past the limits, before they cost any memory.
func (p *port) Accept() (net.Conn, error) {
	for {
		connection, err := p.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if release := p.connections.admit(p.target.namespace); release != nil {
			return &admitted{TCPConn: connection.(*net.TCPConn), release: release}, nil
		}
		_, _ = io.WriteString(connection, tooBusy) // A new connection has room for this, so it cannot block.
		connection.Close()
	}
}

type admitted struct {
	*net.TCPConn
	release func()
}

func (a *admitted) Close() error {
	a.release()
	return a.TCPConn.Close()
}

// waited is how long requests have waited for the target since it last slept. quota is nil once it has woken.
func (p *port) waited(quota *sleep.Quota) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if quota != nil && quota.UID != p.quota {
		p.quota, p.waitingSince = quota.UID, time.Time{}
	}
	p.waitingSince = cmp.Or(p.waitingSince, time.Now())
	return time.Since(p.waitingSince)
}
