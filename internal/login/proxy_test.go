package login

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
)

// proxy asks for a password, and leads every tunnel to one server whatever name it is given.
type proxy struct {
	url     string
	target  *server
	tunnels atomic.Int32
	// dropping loses the server's bytes, as a dead network would.
	dropping atomic.Bool
}

func startProxy(t *testing.T, scheme string, target *server) *proxy {
	p := &proxy{target: target}
	front := httptest.NewUnstartedServer(http.HandlerFunc(p.serveConnect))
	t.Cleanup(front.Close)
	switch scheme {
	case "http":
		front.Start()
	case "https":
		front.StartTLS()
	default:
		go p.serveSOCKS(front.Listener)
	}
	p.url = fmt.Sprintf("%s://bob:%s@%s", scheme, credential, front.Listener.Addr())
	return p
}

func (p *proxy) serveConnect(w http.ResponseWriter, r *http.Request) {
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	if given := r.Header.Get("Proxy-Authorization"); given != "Basic "+basicAuth("bob", credential) {
		fmt.Fprintf(client, "HTTP/1.1 407 Refused %s\r\n\r\n", given)
		return
	}
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	p.tunnel(client)
}

// serveSOCKS plays the server's part of RFC 1928 and RFC 1929 for one client, with an IPv4 target.
func (p *proxy) serveSOCKS(listener net.Listener) {
	client, err := listener.Accept()
	if err != nil {
		return
	}
	defer client.Close()
	port := p.target.Listener.Addr().(*net.TCPAddr).Port
	for _, step := range []struct{ want, answer []byte }{
		{[]byte{5, 2, 0, 2}, []byte{5, 2}},
		{append([]byte{1, 3, 'b', 'o', 'b', byte(len(credential))}, credential...), []byte{1, 0}},
		{[]byte{5, 1, 0, 1, 127, 0, 0, 1, byte(port >> 8), byte(port)}, []byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0}},
	} {
		got := make([]byte, len(step.want))
		if _, err := io.ReadFull(client, got); err != nil || string(got) != string(step.want) {
			return
		}
		_, _ = client.Write(step.answer)
	}
	p.tunnel(client)
}

func (p *proxy) tunnel(client net.Conn) {
	p.tunnels.Add(1)
	upstream, err := net.Dial("tcp", p.target.Listener.Addr().String())
	if err != nil {
		return
	}
	defer upstream.Close()
	go func() {
		buffer := make([]byte, 4096)
		for {
			n, err := upstream.Read(buffer)
			if err != nil {
				return
			}
			if !p.dropping.Load() {
				_, _ = client.Write(buffer[:n])
			}
		}
	}()
	_, _ = io.Copy(upstream, client)
}

func TestEachKindOfProxyCarriesTheRequest(t *testing.T) {
	for _, scheme := range []string{"http", "https", "socks5"} {
		t.Run(scheme, func(t *testing.T) {
			g := NewWithT(t)
			s := startServer(t, func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, r.Proto, " ", r.Header.Get("Authorization"), r.Header.Get("Proxy-Authorization"))
			})
			p := startProxy(t, scheme, s)
			connection := s.connect(t, clusterConfig{BearerToken: "abc", ProxyURL: p.url}, Policy{})
			g.Expect(get(t.Context(), connection.Config)).To(Equal("HTTP/2.0 Bearer abc"))
			g.Expect(p.tunnels.Load()).To(BeEquivalentTo(1))
		})
	}
}

func TestATLSProxyIsVerifiedUnderItsOwnName(t *testing.T) {
	g := NewWithT(t)
	s := startServer(t, whoAmI)
	p := startProxy(t, "https", s)

	untrusted := open(t, s.URL, clusterConfig{ProxyURL: p.url}, Policy{})
	g.Expect(failureOf(t.Context(), untrusted)).To(failWithoutLeak("failed to verify certificate"))
	g.Expect(p.tunnels.Load()).To(BeZero())

	misnamed := s.connect(t, clusterConfig{ProxyURL: p.url, TLS: tlsConfig{ServerName: "another.test"}}, Policy{})
	g.Expect(failureOf(t.Context(), misnamed)).To(failWithoutLeak("not another.test"))
	g.Expect(p.tunnels.Load()).To(BeEquivalentTo(1), "only the cluster is held to serverName")
}

func TestAProxysRefusalIsScrubbed(t *testing.T) {
	s := startServer(t, whoAmI)
	p := startProxy(t, "http", s)
	wrongUser := strings.Replace(p.url, "bob", "eve", 1)
	err := failureOf(t.Context(), s.connect(t, clusterConfig{ProxyURL: wrongUser}, Policy{}))
	NewWithT(t).Expect(err).To(MatchError(MatchRegexp(`Refused Basic \*+$`)))
}

// Go reads the proxy variables once for each process, so this test calls itself in another.
func TestTheProxyVariablesApplyWithoutProxyURL(t *testing.T) {
	const caVariable = "BERTH_TEST_CA_FILE"
	g := NewWithT(t)
	if caFile := os.Getenv(caVariable); caFile != "" {
		caData, err := os.ReadFile(caFile)
		g.Expect(err).NotTo(HaveOccurred())
		// Go never sends a loopback address to the proxy of the variables. This name is reserved, and only the proxy sees it.
		connection := open(t, "https://cluster.invalid", clusterConfig{TLS: tlsConfig{CAData: caData, ServerName: "127.0.0.1"}}, Policy{})
		g.Expect(failureOf(t.Context(), connection)).To(Succeed())
		return
	}

	s := startServer(t, whoAmI)
	p := startProxy(t, "http", s)
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	g.Expect(os.WriteFile(caFile, s.caData(), 0o600)).To(Succeed())
	self := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	self.Env = []string{"HTTPS_PROXY=" + p.url, caVariable + "=" + caFile}
	output, err := self.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", output)
	g.Expect(p.tunnels.Load()).To(BeEquivalentTo(1))
}
