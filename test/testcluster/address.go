package testcluster

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

const loopback = "127.0.0.1"

const (
	// serviceIP is the address of the Service "kubernetes".
	serviceIP = "10.96.0.1"
	// NodeIP is that of a node in a network namespace of its own.
	NodeIP = "192.0.2.1"
)

// reservations holds a UDP socket for each TCP port that was handed out, until the process ends.
// The kernel gives a UDP port to one socket only, so no test process takes the port of a server
// that is still starting or is being restarted. Without this map, the garbage collector would close them.
var reservations sync.Map

// FreeAddress returns a loopback host:port on which nothing listens, and which no other call
// returns, in any process, while this process lives.
func FreeAddress() (string, error) {
	// Below the ephemeral range, or an outgoing connection could take the port while its server
	// starts or restarts.
	const first, count = 12000, 20000
	var err error
	for range 100 {
		address := net.JoinHostPort(loopback, strconv.Itoa(first+rand.IntN(count)))
		if err = reserve(address); err == nil {
			return address, nil
		}
	}
	return "", fmt.Errorf("find a free port on loopback: %w", err)
}

func reserve(address string) error {
	reservation, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return errors.Join(err, reservation.Close())
	}
	reservations.Store(address, reservation)
	return listener.Close()
}
