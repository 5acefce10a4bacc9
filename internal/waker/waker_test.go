package waker_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/sleep"
	"github.com/berth-dev/berth/internal/waker"
	"github.com/berth-dev/berth/test/testcluster"
)

// fixture is a waker on loopback, and its Cluster. Each namespace has the Service web, with the port http.
type fixture struct {
	*WithT
	t     *testing.T
	waker *waker.Waker

	mu     sync.Mutex
	slices []*sleep.Slice
	asked  map[string]bool
}

func (f *fixture) Slices(namespace string) []*sleep.Slice {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.slices), func(s *sleep.Slice) bool { return namespace != "" && s.Namespace != namespace })
}

func (f *fixture) Quota(namespace string) *sleep.Quota {
	if f.wasAsked(namespace) {
		return nil
	}
	return &sleep.Quota{UID: "quota"}
}

func (f *fixture) AskForWake(namespace string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asked[namespace] = true
}

func (f *fixture) wasAsked(namespace string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.asked[namespace]
}

func start(t *testing.T, change func(*waker.Limits)) *fixture {
	t.Parallel()
	f, limits := &fixture{WithT: NewWithT(t), t: t, asked: map[string]bool{}}, waker.DefaultLimits()
	f.SetDefaultEventuallyTimeout(time.Minute)
	if change != nil {
		change(&limits)
	}
	ignored, err := waker.NewIgnored([]string{" Acme-Checker", "/status/*"})
	f.Expect(err).NotTo(HaveOccurred())
	f.waker = waker.New(f, "127.0.0.1", limits, ignored, logr.Discard())
	t.Cleanup(func() { _ = f.waker.Shutdown(t.Context()) }) // That context has ended, so it does not wait.
	return f
}

func (f *fixture) set(edit func()) {
	f.mu.Lock()
	edit()
	f.mu.Unlock()
	f.waker.Sync(f.t.Context())
}

func sliceTo(namespace, address string) *sleep.Slice {
	parsed := netip.MustParseAddrPort(address)
	return &sleep.Slice{Namespace: namespace, Service: "web", Ports: []sleep.Port{{Name: "http", Number: int32(parsed.Port())}}}
}

// asleep leads a namespace to the waker, and returns the address there.
func (f *fixture) asleep(namespace string) string {
	for {
		address, err := testcluster.FreeAddress()
		f.Expect(err).NotTo(HaveOccurred())
		if s := sliceTo(namespace, address); s.Ports[0].Number <= sleep.LastWakerPort {
			s.LeadsToWaker = true
			f.set(func() { f.slices = append(f.slices, s) })
			return address
		}
	}
}

// ready gives a namespace a Pod, which says what it has got.
func (f *fixture) ready(namespace string) *httptest.Server {
	pod := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "" {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, strings.Join([]string{namespace, r.Proto, r.Method, r.Host, r.RequestURI, r.Header.Get("X-Forwarded-For"), string(body)}, " "))
		} else if connection, buffer, err := http.NewResponseController(w).Hijack(); err == nil {
			defer connection.Close()
			fmt.Fprint(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.Copy(connection, buffer)
		}
	}))
	pod.Config.Protocols = &http.Protocols{}
	pod.Config.Protocols.SetHTTP1(true)
	pod.Config.Protocols.SetUnencryptedHTTP2(true)
	pod.Start()
	f.t.Cleanup(pod.Close)
	s := sliceTo(namespace, pod.Listener.Addr().String())
	s.ListsPods, s.Ready = true, []sleep.Endpoint{{Address: "127.0.0.1"}}
	f.set(func() { f.slices = append(f.slices, s) })
	return pod
}

// send writes a request as it is, and returns a function that waits for the answer.
func (f *fixture) send(address, request string) (connection net.Conn, answer func() reply) {
	connection, err := new(net.Dialer).DialContext(f.t.Context(), "tcp", address)
	f.Expect(err).NotTo(HaveOccurred())
	f.t.Cleanup(func() { connection.Close() })
	_, _ = io.WriteString(connection, strings.ReplaceAll(request, "\n", "\r\n")) // The answer shows a refusal.
	return connection, func() reply {
		f.t.Helper()
		response, err := http.ReadResponse(bufio.NewReader(connection), nil)
		f.Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return reply{Status: response.StatusCode, Body: string(body), Header: response.Header}
	}
}

func get(path string, headers ...string) string {
	return "GET " + path + " HTTP/1.1\nHost: pr-1.example.com\n" + strings.Join(append(headers, "\n"), "\n")
}

func post(path string, headers ...string) string {
	return "POST" + strings.TrimPrefix(get(path, headers...), "GET")
}

// reply is the status and the body of an answer, and its headers.
type reply struct {
	Status int
	Body   string
	Header http.Header
}

func (f *fixture) ask(address, request string) reply {
	f.t.Helper()
	_, answer := f.send(address, request)
	return answer()
}

const (
	curl    = "User-Agent: curl/8.5.0"
	browser = "User-Agent: Mozilla/5.0 (Linux; Android 12; CUBOT X30) Chrome/120.0\nAccept: text/html,*/*"
)

func TestARequestIsHeldAndThenPassedOnAsItCame(t *testing.T) {
	f := start(t, nil)
	address := f.asleep("one")
	f.asleep("two")
	f.ready("two")
	_, posted := f.send(address, "POST /a%2Fb?x=1;y HTTP/1.1\nHost: pr-1.example.com\nX-Forwarded-For: 192.0.2.7\nContent-Length: 5\n\nhello")
	socket, upgraded := f.send(address, get("/socket", curl, "Connection: Upgrade", "Upgrade: websocket"))
	f.Eventually(f.wasAsked).WithArguments("one").Should(BeTrue())

	f.ready("one")
	f.Expect(posted().Body).To(Equal("one HTTP/1.1 POST pr-1.example.com /a%2Fb?x=1;y 192.0.2.7 hello"))
	f.Expect(upgraded().Status).To(Equal(http.StatusSwitchingProtocols))
	fmt.Fprintln(socket, "echo")
	f.Expect(bufio.NewReader(socket).ReadString('\n')).To(Equal("echo\n"))
	f.Expect(f.wasAsked("two")).To(BeFalse())
}

func TestAnHTTP2StreamOutlastsTheTimeForAHeader(t *testing.T) {
	f := start(t, func(l *waker.Limits) { l.Header = time.Second })
	address := f.asleep("one")
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	body, sender := io.Pipe()
	answer := make(chan string, 1)
	go func() {
		defer close(answer)
		if response, err := (&http.Client{Transport: transport}).Post("http://"+address+"/grpc", "application/grpc", body); err == nil {
			defer response.Body.Close()
			text, _ := io.ReadAll(response.Body)
			answer <- string(text)
		}
	}()
	f.Eventually(f.wasAsked).WithArguments("one").Should(BeTrue())
	// A later connection that sends nothing is closed once that time has passed.
	silent, _ := f.send(address, "")
	f.Expect(io.ReadAll(silent)).To(BeEmpty())

	f.ready("one")
	fmt.Fprint(sender, "frame")
	sender.Close()
	f.Expect(<-answer).To(And(HavePrefix("one HTTP/2.0 POST"), HaveSuffix("frame")))
}

func TestABrowserGetsAPageThatEndsInThePreviewOrInAPlainMessage(t *testing.T) {
	f := start(t, func(l *waker.Limits) { l.GiveUp = time.Second })
	address, request := f.asleep("secret-name"), get("/<script>alert(1)</script>", browser)
	first := f.ask(address, request)
	f.Expect(f.wasAsked("secret-name")).To(BeTrue())
	f.Expect(first.Header.Get("Cache-Control")).To(Equal("no-store"))
	f.Expect(first.Header.Get("Content-Security-Policy")).To(HavePrefix("default-src 'none'"))
	f.Expect(first.Body).To(And(ContainSubstring(`http-equiv="refresh"`), Not(MatchRegexp("alert|secret-name|//"))))

	f.Eventually(func() string { return f.ask(address, request).Body }).Should(And(ContainSubstring("has not become ready"), Not(MatchRegexp("refresh|reload"))))
	f.ready("secret-name")
	f.Expect(f.ask(address, request).Body).To(HavePrefix("secret-name HTTP/1.1 GET"))
}

func TestChecksCrawlersAndLinkPreviewsPassAndWakeNothing(t *testing.T) {
	f := start(t, nil)
	address := f.asleep("one")
	requests := []string{get("/"), "OPTIONS * HTTP/1.0\n\n", get("/healthz", curl), get("/Status/db", curl), get("/robots.txt", curl)}
	for _, agent := range []string{
		"ELB-HealthChecker/2.0", "GoogleHC/1.0", "kube-probe/1.34", "Blackbox Exporter/0.25.0", "Mozilla/5.0+(compatible; UptimeRobot/2.0)", "Uptime-Kuma/1.23",
		"Slackbot-LinkExpanding 1.0", "Mozilla/5.0 (compatible; Googlebot/2.1)", "TelegramBot (like TwitterBot)", "facebookexternalhit/1.1", "my acme-checker",
	} {
		requests = append(requests, get("/", "Accept: text/html", "User-Agent: "+agent))
	}
	for _, request := range requests {
		f.Expect(f.ask(address, request).Status).To(Equal(http.StatusOK), request)
	}
	for _, unheard := range []string{get("/", browser, "Sec-Purpose: prefetch;prerender"), post("/status/db", curl), post("/", "User-Agent: Slackbot 1.0")} {
		f.Expect(f.ask(address, unheard).Status).To(Equal(http.StatusServiceUnavailable), unheard)
	}
	f.Expect(f.ask(address, "\x16\x03\x01 not HTTP\n\n").Status).To(Equal(http.StatusBadRequest))
	f.ready("one")
	f.Expect(f.ask(address, get("/healthz", curl)).Body).To(HavePrefix("one "))
	f.Expect(f.wasAsked("one")).To(BeFalse())
	f.Expect(f.ask(address, post("/health/records", curl)).Body).To(HavePrefix("one "))
	f.Expect(f.wasAsked("one")).To(BeTrue())

	f.Expect(waker.NewIgnored([]string{" "})).Error().To(MatchError(ContainSubstring("blank")))
	f.Expect(waker.NewIgnored([]string{"/["})).Error().To(MatchError(ContainSubstring("no glob")))
}

func TestAPodThatCannotBeReachedGetsTheSameURLAgainAndNoPodA503(t *testing.T) {
	f := start(t, func(l *waker.Limits) { l.Hold = 8 * time.Second })
	_, never := f.send(f.asleep("broken"), get("/", curl))
	address := f.asleep("one")
	f.ready("one").Close()
	redirect := f.ask(address, get("//evil.example.com/path?a=b", curl))
	f.Expect(redirect.Status).To(Equal(http.StatusTemporaryRedirect))
	f.Expect(redirect.Header.Get("Location")).To(Equal("?a=b"))
	f.Expect(never().Status).To(Equal(http.StatusServiceUnavailable))
}

func TestAPortThatIsReusedSendsNoRequestToAnotherPreview(t *testing.T) {
	const linger = time.Second
	f := start(t, func(l *waker.Limits) { l.Linger = linger })
	address := f.asleep("old")
	_, held := f.send(address, get("/", curl))
	f.Eventually(f.wasAsked).WithArguments("old").Should(BeTrue())
	f.ready("new")
	f.waker.Sync(t.Context())
	reusedAt := time.Now()
	f.set(func() {
		f.slices[0] = sliceTo("new", address)
		f.slices[0].LeadsToWaker = true
	})

	f.Eventually(func() int {
		f.waker.Sync(t.Context())
		return f.ask(address, get("/", curl)).Status
	}).Should(Equal(http.StatusOK))
	f.Expect(time.Since(reusedAt)).To(BeNumerically(">", linger/2), "a proxy may still have meant the old preview")
	f.Expect(f.ask(address, get("/", curl)).Body).To(HavePrefix("new "))
	f.ready("old")
	f.Expect(held().Body).To(HavePrefix("old "))
}

func TestSlowClientsAndHugeRequestsMeetALimit(t *testing.T) {
	f := start(t, func(l *waker.Limits) { l.Header, l.BodyBytes = time.Second, 4 })
	address := f.asleep("one")
	slow, _ := f.send(address, "GET / HTTP/1.1\nHost: ")
	f.Expect(io.ReadAll(slow)).To(Not(ContainSubstring("200")))
	f.Expect(f.ask(address, get("/", "Cookie: "+strings.Repeat("x", 40<<10))).Status).To(Equal(http.StatusRequestHeaderFieldsTooLarge))
	f.Expect(f.ask(address, "PUT /file HTTP/1.1\nHost: a\nContent-Length: 9000000000\n\n").Status).To(Equal(http.StatusRequestEntityTooLarge))
	f.ready("one")
	f.Expect(f.ask(address, "PUT /file HTTP/1.1\nHost: a\nTransfer-Encoding: chunked\n\n5\nhello\n0\n\n").Status).To(Equal(http.StatusRequestEntityTooLarge))
}

func TestFiveThousandConnectionsToSomePreviewsStarveNoOther(t *testing.T) {
	f := start(t, func(l *waker.Limits) { l.Hold = time.Hour })
	var answers []func() reply
	for i := range 10 {
		address := f.asleep(fmt.Sprint("flooded-", i))
		for range 500 {
			_, answer := f.send(address, get("/", curl))
			answers = append(answers, answer)
		}
		// The last is past every limit, and is refused once all before it have been counted.
		f.Expect(answers[len(answers)-1]().Status).To(Equal(http.StatusServiceUnavailable))
		answers = answers[:len(answers)-1]
	}
	address := f.asleep("other")
	f.ready("other")
	f.Expect(f.ask(address, get("/", curl)).Body).To(HavePrefix("other "))

	for i := range 10 {
		f.ready(fmt.Sprint("flooded-", i))
	}
	served := 0
	for _, answer := range answers {
		if answer().Status == http.StatusOK {
			served++
		}
	}
	limits := waker.DefaultLimits()
	f.Expect(served).To(And(BeNumerically(">=", limits.PerNamespace), BeNumerically("<=", limits.InAll)))
}
