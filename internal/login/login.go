// Package login turns the config of an Argo CD cluster Secret into a client configuration.
//
// Whoever writes such a Secret chooses the server, the proxy and the login command. So this
// package trusts none of them, and no error that it returns quotes a credential.
package login

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"
)

// ErrClosed fails the requests of a Connection that has been closed.
var ErrClosed = errors.New("the connection to the cluster has been closed")

// Policy is what Berth's administrator permits a cluster Secret to ask for.
type Policy struct {
	// Commands maps the name of each login command that may run to its absolute path, and any ";ARGUMENT" that
	// takes the place of the Secret's arguments.
	Commands map[string]string
	// Limiter bounds the commands of all clusters. Without one, a Connection waits for no other.
	Limiter *Limiter
	// WhyNoCommands, if it is set, rules them all out for this cluster, and gives the cure.
	WhyNoCommands string
	// AllowInsecure permits unverified TLS and plain HTTP.
	AllowInsecure bool
}

// Connection is the way to one cluster with one set of credentials.
type Connection struct {
	// Config holds no credential: its Transport adds them. All clients that are made
	// from it, or from a copy, share that Transport and so one HTTP/2 connection.
	Config *rest.Config

	cancel    context.CancelFunc
	transport *transport
}

// Open checks a cluster Secret's server and config. It connects to nothing and runs nothing
// until the first request. An error is a refusal that only another Secret or Policy can cure.
func Open(server string, config []byte, policy Policy) (*Connection, error) {
	address, err := parseServer(server, policy)
	if err != nil {
		return nil, err
	}
	cluster, err := parseConfig(config)
	if err != nil {
		return nil, err
	}
	route, err := newRoute(address, cluster, policy)
	if err != nil {
		return nil, err
	}
	credentials, err := chooseCredentials(cluster, policy)
	if err != nil {
		return nil, err
	}

	lifetime, cancel := context.WithCancel(context.Background())
	shared := &transport{
		lifetime:     lifetime,
		next:         route.httpTransport(lifetime),
		credentials:  credentials,
		proxySecrets: route.proxySecrets(),
	}
	return &Connection{
		Config: &rest.Config{
			Host:                      address.String(),
			Transport:                 shared,
			QPS:                       -1,
			WarningHandlerWithContext: rest.NoWarnings{},
		},
		cancel:    cancel,
		transport: shared,
	}, nil
}

// Login waits until there are credentials to send. A login command may have to wait for those of other clusters, which no request should.
func (c *Connection) Login(ctx context.Context) error {
	_, err := c.transport.authorize(ctx)
	return err
}

// Close fails the requests in flight and all later ones, and closes the sockets.
// It kills a login command that is running, and returns when that has ended.
func (c *Connection) Close() {
	c.cancel()
	c.transport.credentials.wait()
}
