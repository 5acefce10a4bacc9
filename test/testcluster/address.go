package testcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

const loopback = "127.0.0.1"

// ServiceIP is the address of the Service "kubernetes".
const ServiceIP = "10.96.0.1"

// issuedPorts keeps a port from being handed out again before its first taker has bound it.
var issuedPorts sync.Map

// FreeAddress returns a loopback host:port on which nothing listens.
func FreeAddress() (string, error) {
	// Below the ephemeral range, or an outgoing connection could take the port while its server
	// starts or restarts.
	const first, count = 12000, 20000
	var err error
	for range 100 {
		port := first + rand.IntN(count)
		if _, issued := issuedPorts.LoadOrStore(port, true); issued {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port))); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", fmt.Errorf("find a free port on loopback: %w", err)
}
