package login

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

const (
	// credential stands for every token and password, so that one search finds any leak.
	credential = "s3cr3t-credential"
	// patience is how long a test waits for what should happen.
	patience = time.Minute
	poll     = 10 * time.Millisecond
)

// server speaks HTTP/2 on loopback, and counts its sockets.
type server struct {
	*httptest.Server
	opened, closed atomic.Int32
}

func startServer(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{Server: httptest.NewUnstartedServer(handler)}
	s.EnableHTTP2 = true
	s.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.opened.Add(1)
		}
		if state == http.StateClosed {
			s.closed.Add(1)
		}
	}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func (s *server) caData() []byte { return toPEM("CERTIFICATE", s.Certificate().Raw) }

// connect opens a Connection that trusts the server.
func (s *server) connect(t *testing.T, config clusterConfig, policy Policy) *Connection {
	config.TLS.CAData = s.caData()
	return open(t, s.URL, config, policy)
}

// whoAmI answers with the request's Authorization header and the name in its certificate.
func whoAmI(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, r.Header.Get("Authorization"))
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		_, _ = io.WriteString(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	}
}

func open(t *testing.T, server string, config clusterConfig, policy Policy) *Connection {
	t.Helper()
	connection, err := Open(server, toJSON(t, config), policy)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(connection.Close)
	return connection
}

// get makes a new client, and with it one request.
func get(ctx context.Context, config *rest.Config) (string, error) {
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return "", err
	}
	result := client.RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx)
	body, _ := result.Raw()
	return string(body), result.Error()
}

func failureOf(ctx context.Context, connection *Connection) error {
	_, err := get(ctx, connection.Config)
	return err
}

// failWithoutLeak matches an error that says text and quotes no credential.
func failWithoutLeak(text string) OmegaMatcher {
	return MatchError(And(ContainSubstring(text), Not(ContainSubstring("s3cr3t"))))
}

func toJSON[T any](t *testing.T, value T) []byte {
	text, err := json.Marshal(value)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return text
}

func toPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// newCertificate makes a self-signed certificate and its key.
func newCertificate(t *testing.T, name string) tlsConfig {
	g := NewWithT(t)
	public, private, err := ed25519.GenerateKey(nil)
	g.Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	g.Expect(err).NotTo(HaveOccurred())
	key, err := x509.MarshalPKCS8PrivateKey(private)
	g.Expect(err).NotTo(HaveOccurred())
	return tlsConfig{CertData: toPEM("CERTIFICATE", certificate), KeyData: toPEM("PRIVATE KEY", key)}
}
