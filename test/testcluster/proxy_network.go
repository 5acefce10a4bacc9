package testcluster

import (
	"net"
	"sync"
)

// Down breaks the open connections, and each new one as it arrives, until Up.
func (p *Proxy) Down() {
	p.network.setState(down)
	p.network.breakConnections()
}

// Freeze stops all bytes in both directions until Up or Down, on open and new connections alike.
// No connection is closed, so a client learns of it only by a timeout.
func (p *Proxy) Freeze() { p.network.setState(frozen) }

// Up ends Down or Freeze. What was sent during a freeze is then delivered.
func (p *Proxy) Up() { p.network.setState(up) }

// Connections counts the connections that clients have opened so far, even while the proxy was down.
func (p *Proxy) Connections() int {
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	return p.network.accepted
}

type networkState int

const (
	up networkState = iota
	down
	frozen
)

// network is a Proxy's listener. It works below TLS, so that HTTP/2's pings fail with the rest.
type network struct {
	net.Listener

	mu       sync.Mutex
	changed  *sync.Cond // Signals a change of state or of open.
	state    networkState
	open     map[*connection]bool
	accepted int
}

func newNetwork(listener net.Listener) *network {
	n := &network{Listener: listener, open: map[*connection]bool{}}
	n.changed = sync.NewCond(&n.mu)
	return n
}

func (n *network) Accept() (net.Conn, error) {
	for {
		accepted, err := n.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &connection{Conn: accepted, network: n}
		if n.admit(c) {
			return c, nil
		}
		_ = accepted.Close() // It was never used.
	}
}

func (n *network) admit(c *connection) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.accepted++
	if n.state == down {
		return false
	}
	n.open[c] = true
	return true
}

func (n *network) setState(state networkState) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.state = state
	n.changed.Broadcast()
}

func (n *network) breakConnections() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for c := range n.open {
		_ = c.Conn.Close() // Fails only if it is closed already.
	}
	clear(n.open)
	n.changed.Broadcast()
}

type connection struct {
	net.Conn
	network *network
}

func (c *connection) Read(data []byte) (int, error) {
	count, err := c.Conn.Read(data)
	// After the read, since one is always waiting when a freeze begins.
	c.awaitThaw()
	return count, err
}

func (c *connection) Write(data []byte) (int, error) {
	c.awaitThaw()
	return c.Conn.Write(data)
}

func (c *connection) Close() error {
	n := c.network
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.open, c)
	n.changed.Broadcast()
	return c.Conn.Close()
}

func (c *connection) awaitThaw() {
	n := c.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.state == frozen && n.open[c] {
		n.changed.Wait()
	}
}
