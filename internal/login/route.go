package login

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	dialTimeout      = 30 * time.Second
	handshakeTimeout = 10 * time.Second
	idleTimeout      = 90 * time.Second
	// A connection that is silent for pingAfter gets a ping, and is closed if pingTimeout brings no answer.
	pingAfter      = 10 * time.Second
	pingTimeout    = 10 * time.Second
	maxHeaderBytes = 64 << 10
	// maxIdleSockets matters only to HTTP/1, which needs a socket for each request.
	maxIdleSockets = 25
)

// route is how requests reach a cluster: through which proxy, and with which TLS settings.
type route struct {
	tls                *tls.Config
	caData             []byte
	proxy              *url.URL
	disableCompression bool
}

func newRoute(server *url.URL, config clusterConfig, policy Policy) (route, error) {
	security, err := newTLSConfig(config.TLS, policy)
	if err != nil {
		return route{}, err
	}
	proxy, err := chooseProxy(server, config.ProxyURL)
	if err != nil {
		return route{}, err
	}
	return route{tls: security, caData: config.TLS.CAData, proxy: proxy, disableCompression: config.DisableCompression}, nil
}

func newTLSConfig(config tlsConfig, policy Policy) (*tls.Config, error) {
	switch {
	case config.Insecure && len(config.CAData) > 0:
		return nil, errors.New("the cluster Secret sets both insecure and caData, which Argo CD refuses too; remove insecure")
	case config.Insecure && !policy.AllowInsecure:
		return nil, errors.New("the cluster Secret turns off TLS verification; replace insecure with caData, or permit it with --allow-insecure-clusters")
	}
	security := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: config.ServerName, InsecureSkipVerify: config.Insecure}
	if len(config.CAData) > 0 {
		security.RootCAs = x509.NewCertPool()
		if !security.RootCAs.AppendCertsFromPEM(config.CAData) {
			return nil, errors.New("the cluster Secret's caData holds no certificate; give the cluster's CA as PEM, in base64")
		}
	}
	if config.hasCertificate() {
		certificate, err := tls.X509KeyPair(config.CertData, config.KeyData)
		if err != nil {
			return nil, errors.New("the cluster Secret's certData and keyData are not a certificate and its key; give both as PEM, in base64")
		}
		// Like client-go, offer the certificate even if the server's list of issuers lacks its issuer.
		security.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
	}
	return security, nil
}

// chooseProxy returns nil for a direct connection.
func chooseProxy(server *url.URL, proxyURL string) (*url.URL, error) {
	if proxyURL == "" {
		proxy, err := http.ProxyFromEnvironment(&http.Request{URL: server})
		if err != nil {
			return nil, errors.New("the variable HTTPS_PROXY or HTTP_PROXY cannot be used; correct it, or set proxyUrl in the cluster Secret")
		}
		return proxy, nil
	}
	proxy, err := url.Parse(proxyURL)
	valid := err == nil && proxy.Hostname() != "" && slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme)
	// After an unescaped slash in a password, the start of the password would be dialled as the port, and named in errors.
	if !valid || strings.Contains(proxy.EscapedPath()+proxy.RawQuery+proxy.Fragment, "@") {
		return nil, errors.New("the cluster Secret's proxyUrl is not valid; give an http, https or socks5 URL, with any password percent-encoded")
	}
	return proxy, nil
}

func (r route) proxySecrets() secrets {
	if r.proxy == nil || r.proxy.User == nil {
		return nil
	}
	password, _ := r.proxy.User.Password()
	return secretsOf(basicAuth(r.proxy.User.Username(), password), password)
}

// httpTransport makes a transport whose sockets close when lifetime ends. client-go's own
// transports are cached for the whole process, and cannot be closed.
func (r route) httpTransport(lifetime context.Context) *http.Transport {
	transport := &http.Transport{
		Proxy: http.ProxyURL(r.proxy),
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			return dial(lifetime, network, address)
		},
		TLSClientConfig:        r.tls.Clone(),
		TLSHandshakeTimeout:    handshakeTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    maxIdleSockets,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableCompression:     r.disableCompression,
	}
	if r.proxy != nil && r.proxy.Scheme == "https" {
		// net/http calls this for the first hop only.
		transport.DialTLSContext = func(_ context.Context, network, address string) (net.Conn, error) {
			return r.dialTLSProxy(lifetime, network, address)
		}
	}
	return transport
}

// dialTLSProxy verifies the proxy under its own name, by the system's roots or caData.
// Left to itself, net/http would hold the proxy to the cluster's serverName and CA.
func (r route) dialTLSProxy(lifetime context.Context, network, address string) (net.Conn, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	roots.AppendCertsFromPEM(r.caData)
	security := r.tls.Clone()
	security.ServerName, security.RootCAs = r.proxy.Hostname(), roots

	plain, err := dial(lifetime, network, address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(lifetime, handshakeTimeout)
	defer cancel()
	secured := tls.Client(plain, security)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, err
	}
	return secured, nil
}

// dial opens a socket that closes when lifetime ends. It takes no request's
// context, since the socket serves other requests too.
func dial(lifetime context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	conn, err := dialer.DialContext(lifetime, network, address)
	if err != nil {
		return nil, err
	}
	return &socket{Conn: conn, unregister: context.AfterFunc(lifetime, func() { _ = conn.Close() })}, nil
}

// socket drops its entry in the Connection's lifetime when it is closed first.
type socket struct {
	net.Conn
	unregister func() bool
}

func (s *socket) Close() error {
	s.unregister()
	return s.Conn.Close()
}
