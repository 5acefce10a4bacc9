package login

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

func TestEachLoginReachesTheServer(t *testing.T) {
	s := startServer(t, whoAmI)
	certificate := newCertificate(t, "alice")
	encode := base64.StdEncoding.EncodeToString
	trust := fmt.Sprintf(`"tlsClientConfig":{"caData":%q}`, encode(s.caData()))
	identify := fmt.Sprintf(`"tlsClientConfig":{"caData":%q,"certData":%q,"keyData":%q}`,
		encode(s.caData()), encode(certificate.CertData), encode(certificate.KeyData))

	for name, c := range map[string]struct{ config, want string }{
		"token":                        {trust + `,"bearerToken":"abc"`, "Bearer abc"},
		"password":                     {trust + `,"username":"bob","password":"abc"`, "Basic " + encode([]byte("bob:abc"))},
		"certificate":                  {identify, "alice"},
		"certificate and token":        {identify + `,"bearerToken":"abc"`, "Bearer abcalice"},
		"certificate before a command": {identify + `,"bearerToken":"abc","execProviderConfig":{"command":"unmapped"}`, "alice"},
		"none, and a newer field":      {trust + `,"newer":true`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			connection, err := Open(s.URL, []byte("{"+c.config+"}"), Policy{})
			g.Expect(err).NotTo(HaveOccurred())
			defer connection.Close()
			g.Expect(get(t.Context(), connection.Config)).To(Equal(c.want))
		})
	}
}

func TestRefusalsNameTheCureAndNoCredential(t *testing.T) {
	const server = "https://127.0.0.1:6443"
	for name, c := range map[string]struct{ server, config, want string }{
		"plain HTTP":          {"http://127.0.0.1", `{}`, "--allow-insecure-clusters"},
		"insecure":            {server, `{"tlsClientConfig":{"insecure":true}}`, "--allow-insecure-clusters"},
		"insecure with a CA":  {server, `{"tlsClientConfig":{"insecure":true,"caData":"YQ=="}}`, "remove insecure"},
		"user in the server":  {"https://bob:s3cr3t@127.0.0.1", `{}`, "move them to username and password"},
		"slash in that":       {"https://bob:1/s3cr3t@127.0.0.1", `{}`, "move them to username and password"},
		"broken server":       {"https://127.0.0.1:s3cr3t", `{}`, "https://HOST:PORT"},
		"another scheme":      {"s3cr3t://127.0.0.1", `{}`, "https://HOST:PORT"},
		"no server":           {"", `{}`, "https://HOST:PORT"},
		"broken JSON":         {server, `{"bearerToken":s3cr3t}`, "not valid JSON; correct it near byte 16"},
		"wrong type":          {server, `{"execProviderConfig":{"env":{"s3cr3t":1}}}`, "wrong type"},
		"key not in base64":   {server, `{"tlsClientConfig":{"keyData":"-s3cr3t-"}}`, "not base64"},
		"CA that is no PEM":   {server, `{"tlsClientConfig":{"caData":"s3cr3tAA"}}`, "caData holds no certificate"},
		"key that is no PEM":  {server, `{"tlsClientConfig":{"certData":"YQ==","keyData":"s3cr3tAA"}}`, "not a certificate and its key"},
		"token and password":  {server, `{"bearerToken":"s3cr3t","username":"bob","password":"s3cr3t"}`, "remove one"},
		"line break in token": {server, `{"bearerToken":"s3cr3t\n"}`, "line break"},
		"broken proxy":        {server, `{"proxyUrl":"http://bob:s3cr3t%@127.0.0.1"}`, "proxyUrl is not valid"},
		"slash in the proxy":  {server, `{"proxyUrl":"http://bob:1/s3cr3t@127.0.0.1"}`, "percent-encoded"},
		"proxy's scheme":      {server, `{"proxyUrl":"ftp://bob:s3cr3t@127.0.0.1"}`, "http, https or socks5"},
		"unmapped command":    {server, `{"execProviderConfig":{"command":"/bin/tool"}}`, "--cluster-commands=tool="},
		"unmapped AWS":        {server, `{"awsAuthConfig":{"clusterName":"a"},"bearerToken":"s3cr3t"}`, "--cluster-commands=argocd-k8s-auth="},
		"command line":        {server, `{"execProviderConfig":{"command":"tool --token=s3cr3t"}}`, "names no program"},
		"no command":          {server, `{"execProviderConfig":{}}`, "names no program"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Open(c.server, []byte(c.config), Policy{})
			NewWithT(t).Expect(err).To(failWithoutLeak(c.want))
		})
	}
}

func TestTheServerIsVerified(t *testing.T) {
	g := NewWithT(t)
	s := startServer(t, whoAmI)
	try := func(config tlsConfig) error {
		return failureOf(t.Context(), open(t, s.URL, clusterConfig{TLS: config}, Policy{AllowInsecure: true}))
	}
	g.Expect(try(tlsConfig{})).To(MatchError(ContainSubstring("failed to verify certificate")), "by the system's roots")
	g.Expect(try(tlsConfig{CAData: newCertificate(t, "another").CertData})).To(MatchError(ContainSubstring("unknown authority")))
	g.Expect(try(tlsConfig{CAData: s.caData(), ServerName: "another.test"})).To(MatchError(ContainSubstring("not another.test")))
	g.Expect(try(tlsConfig{CAData: s.caData(), ServerName: s.Certificate().DNSNames[0]})).To(Succeed())
	g.Expect(try(tlsConfig{Insecure: true})).To(Succeed())
}

func TestPlainHTTPWorksWhenAllowed(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(whoAmI))
	defer s.Close()
	connection := open(t, s.URL, clusterConfig{BearerToken: "abc"}, Policy{AllowInsecure: true})
	NewWithT(t).Expect(get(t.Context(), connection.Config)).To(Equal("Bearer abc"))
}

func TestTheServersPathIsKeptAndItsQueryDropped(t *testing.T) {
	g := NewWithT(t)
	s := startServer(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
	config := clusterConfig{BearerToken: credential, TLS: tlsConfig{CAData: s.caData()}}
	connection := open(t, s.Listener.Addr().String()+"/clusters/a?key="+credential, config, Policy{})
	g.Expect(get(t.Context(), connection.Config)).To(Equal("/clusters/a/version"))
	g.Expect(connection.Config.String()).NotTo(ContainSubstring(credential))
}

func TestAllClientsShareOneSocket(t *testing.T) {
	g := NewWithT(t)
	s := startServer(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) })
	connection := s.connect(t, clusterConfig{}, Policy{})
	g.Expect(s.opened.Load()).To(BeZero())
	for range 3 {
		config := rest.CopyConfig(connection.Config)
		config.UserAgent, config.Timeout = "test", patience
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return next })
		g.Expect(get(t.Context(), config)).To(Equal("HTTP/2.0"))
	}
	g.Expect(s.opened.Load()).To(BeEquivalentTo(1))
}

func TestCloseEndsEverything(t *testing.T) {
	g := NewWithT(t)
	arrived := make(chan struct{}, 2)
	s := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			w.Header().Set("Content-Type", "application/json")
			_ = http.NewResponseController(w).Flush()
		}
		arrived <- struct{}{}
		<-r.Context().Done()
	})
	connection := s.connect(t, clusterConfig{}, Policy{})
	watcher, err := corev1client.NewForConfigOrDie(connection.Config).Namespaces().Watch(t.Context(), metav1.ListOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	inFlight := make(chan error, 1)
	go func() { inFlight <- failureOf(t.Context(), connection) }()
	g.Eventually(arrived, patience, poll).Should(HaveLen(2))

	connection.Close()

	g.Eventually(inFlight, patience, poll).Should(Receive(MatchError(ErrClosed)))
	g.Eventually(watcher.ResultChan(), patience, poll).Should(BeClosed())
	g.Expect(failureOf(t.Context(), connection)).To(MatchError(ErrClosed))
	g.Eventually(s.closed.Load, patience, poll).Should(BeEquivalentTo(1))
	g.Expect(s.opened.Load()).To(BeEquivalentTo(1))
}

func TestPingsNoticeADeadConnection(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	s := startServer(t, whoAmI)
	proxy := startProxy(t, "http", s)
	connection := s.connect(t, clusterConfig{ProxyURL: proxy.url}, Policy{})
	g.Expect(failureOf(t.Context(), connection)).To(Succeed())

	proxy.dropping.Store(true)
	inFlight := make(chan error, 1)
	go func() { inFlight <- failureOf(t.Context(), connection) }()
	g.Eventually(inFlight, patience, time.Second).Should(Receive(MatchError(ContainSubstring("connection lost"))))

	proxy.dropping.Store(false)
	g.Expect(failureOf(t.Context(), connection)).To(Succeed())
}
