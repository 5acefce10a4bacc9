package clusters_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/logincommand"
	"github.com/berth-dev/berth/test/testcluster"
)

const (
	authCommand = "argocd-k8s-auth"
	// password stands for every credential that no API server has to accept.
	password = "s3cr3t-never-shown"
	debugLog = "--zap-log-level=debug"
)

func TestATokenIsFollowedWhenItRotates(t *testing.T) {
	hub, east := arrange(t)
	first := east.account
	register(hub, first.Registration("east"))
	setClusters(hub, "east")
	source := hub.Shared("pull", everywhere)
	c := hub.Run("--clusters=east", debugLog)
	app := east.preview(hub, "before")
	east.AwaitData("before", "pull", "token=one")

	// A token dies with its ServiceAccount. The role is bound by name, so the next one has it too.
	east.Delete(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "berth-system", Name: "berth-hub"}})
	awaitDisconnected(hub, c, "east")
	hub.AwaitEvent(app, "Warning ClusterUnavailable")
	hub.Rotate(source, "token=two")

	second, err := east.ServiceAccount(east.Ctx, "berth-system", "berth-hub")
	east.Must(err)
	register(hub, second.Registration("east"))
	east.AwaitData("before", "pull", "token=two")
	east.preview(hub, "after")
	hub.Close(app)
	east.ExpectNoNamespace("before")
	expectNoLeak(hub, c, []string{"east"}, nil, first.Config.BearerToken, second.Config.BearerToken)
}

func TestAClientCertificateLogsInThroughAProxy(t *testing.T) {
	hub, east := arrange(t)
	identity, err := east.ClientCertificate(testcluster.HubUser)
	east.Must(err)
	registration := identity.Registration("east")
	register(hub, registration)
	setClusters(hub, "east")
	hub.Shared("pull", everywhere)
	c := hub.Run("--clusters=east", debugLog)
	east.preview(hub, "direct")
	east.AwaitData("direct", "pull", "token=one")

	proxy := startConnectProxy(t, strings.TrimPrefix(registration.Server, "https://"))
	registration.Config.ProxyURL = "http://eve:" + password + "@" + proxy.address
	hub.AwaitEvent(register(hub, registration), "Warning ClusterUnavailable", "Proxy Authentication Required")

	registration.Config.ProxyURL = "http://berth:" + password + "@" + proxy.address
	register(hub, registration)
	east.preview(hub, "proxied")
	east.AwaitData("proxied", "pull", "token=one")
	hub.Eventually(proxy.tunnels.Load).Should(BeEquivalentTo(1), "all of Berth's clients share one connection")

	key := identity.Config.KeyData
	firstKeyLine := strings.Split(string(key), "\n")[1]
	expectNoLeak(hub, c, []string{"east"}, nil, password, firstKeyLine, base64.StdEncoding.EncodeToString(key))
}

func TestAMappedCommandLogsInAndMayExpireFailOrHang(t *testing.T) {
	hub, east := arrange(t)
	first := east.account.Config.BearerToken
	renewed, err := east.ServiceAccount(east.Ctx, "berth-system", "berth-hub")
	east.Must(err)
	second := renewed.Config.BearerToken
	var lastLogin atomic.Value
	east.proxy.SetFault(func(r *http.Request) testcluster.Fault {
		lastLogin.Store(r.Header.Get("Authorization"))
		return testcluster.Pass
	})

	const lifetime = 3 * time.Second
	standIn := logincommand.Install(t, logincommand.Behaviour{Token: first, Lifetime: lifetime, Stderr: password})
	mapping := "--cluster-commands=" + authCommand + "=" + standIn.Path
	registration := east.registration()
	registration.Config.BearerToken = ""
	registration.Config.AWSAuthConfig = &testcluster.AWSAuthConfig{ClusterName: "east"}
	secret := register(hub, registration)
	setClusters(hub, "east")
	c := hub.RunWithEnv([]string{"AWS_REGION=eu-west-1", "UNRELATED=1"}, "--clusters=east", mapping, debugLog)
	east.preview(hub, "first")
	run := standIn.Runs()[0]
	hub.Expect(run.Args).To(Equal([]string{authCommand, "aws", "--cluster-name", "east"}))
	hub.Expect(run.Env).To(And(ContainElement("AWS_REGION=eu-west-1"), Not(ContainElement("UNRELATED=1"))))

	t.Log("The token expires.")
	standIn.Set(logincommand.Behaviour{Token: second, Lifetime: lifetime})
	hub.Eventually(lastLogin.Load).Should(Equal("Bearer " + second))
	east.preview(hub, "second")
	hub.Expect(hub.Events(secret)).NotTo(ContainElement(HavePrefix("Warning")))
	status, _ := ask[statusReport](hub, "status", mapping)
	hub.Expect(status.Clusters).To(ConsistOf(HaveField("State", "Connected")))

	t.Log("The command fails.")
	standIn.Set(logincommand.Behaviour{Token: second, Stderr: password, ExitCode: 3})
	hub.AwaitEvent(secret, "Warning ClusterUnavailable", authCommand, "exit status 3")
	awaitDisconnected(hub, c, "east")
	expectNoLeak(hub, c, []string{"east"}, []string{mapping}, first, second, password)

	t.Log("The command hangs.")
	standIn.Set(logincommand.Behaviour{Hang: true, Child: true, Stderr: password})
	var hanging logincommand.Run
	hub.Eventually(func() bool {
		runs := standIn.Runs()
		hanging = runs[len(runs)-1]
		return hanging.ChildPID != 0
	}).Should(BeTrue())
	hub.Preview("local")
	hub.Expect(c.Ready()).To(Succeed())
	hub.Eventually(hanging.Alive).Should(BeFalse())

	t.Log("The command works again.")
	standIn.Set(logincommand.Behaviour{Token: first, Lifetime: lifetime})
	east.preview(hub, "third")

	t.Log("The controller stops while the command hangs.")
	running := func() []logincommand.Run {
		return slices.DeleteFunc(standIn.Runs(), func(run logincommand.Run) bool { return !run.Alive() })
	}
	hub.Eventually(running).Should(BeEmpty())
	standIn.Set(logincommand.Behaviour{Hang: true, Child: true})
	hub.Eventually(running).Should(ContainElement(HaveField("ChildPID", Not(BeZero()))))
	hub.Must(c.Stop())
	hub.Eventually(running).Should(BeEmpty())
	hub.Expect(c.Output()).NotTo(Or(ContainSubstring(first), ContainSubstring(second), ContainSubstring(password)))

	t.Log("berth status meets the command that hangs.")
	status, _ = ask[statusReport](hub, "status", mapping)
	hub.Expect(status.Clusters).To(ConsistOf(And(HaveField("State", "NotVisible"), HaveField("Message", ContainSubstring("login command")))))
	hub.Eventually(running).Should(BeEmpty())
}

func TestACommandThatIsNotPermittedNeverRuns(t *testing.T) {
	hub := borrow(t, 1)[0]
	// Berth must not connect, so the cluster behind these URLs does not matter.
	base := newSpoke(hub, "base")
	standIn := logincommand.Install(t, logincommand.Behaviour{Token: password})
	mapping := "--cluster-commands=" + authCommand + "=" + standIn.Path
	refusals := map[string]struct {
		exec   testcluster.ExecProviderConfig
		reason string
	}{
		"unmapped": {testcluster.ExecProviderConfig{Command: standIn.Path}, "--cluster-commands"},
		"tenants":  {testcluster.ExecProviderConfig{Command: authCommand}, "by its whole name"},
		"argument": {testcluster.ExecProviderConfig{Command: authCommand, Args: []string{"aws", "--token=" + password}}, "arguments"},
		"variable": {testcluster.ExecProviderConfig{Command: authCommand, Env: map[string]string{"ARGOCD_BINARY_NAME": password}}, "ARGOCD_BINARY_NAME"},
	}
	setClusters(hub, "*,default/*")
	c := hub.Run("--clusters=*,default/*", mapping, debugLog)
	for name, refusal := range refusals {
		s := base.alias(name)
		registration := s.registration()
		registration.Config.ExecProviderConfig = &refusal.exec
		if name == "tenants" {
			registration.Project = "default"
		}
		register(hub, registration)
		app := hub.App(name, s.byName())
		hub.AwaitEvent(app, "Warning ClaimRefused", refusal.reason)
		hub.Expect(hub.Finalizers(app)).To(BeEmpty())
		hub.Expect(s.proxy.Connections()).To(BeZero())
	}
	expectNoLeak(hub, c, slices.Collect(maps.Keys(refusals)), []string{mapping}, password, base.account.Config.BearerToken)
	hub.Must(c.Stop())

	// The Deployment's mapping names a path in Berth's image, and whoever can edit it must not get to run a program here.
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "berth-system", Name: "berth"}}
	hub.Change(deployment, func() {
		container := &deployment.Spec.Template.Spec.Containers[0]
		container.Args = append(container.Args, mapping)
	})
	permitted := base.registration()
	permitted.Config.ExecProviderConfig = &testcluster.ExecProviderConfig{Command: authCommand, Args: []string{"gcp"}}
	register(hub, permitted)
	for _, command := range [][]string{{"status"}, {"doctor"}, {"explain", "default", "--cluster=base"}} {
		output, _ := hub.Command(command...)
		hub.Expect(output).To(ContainSubstring("--cluster-commands"), "berth %s", command[0])
	}
	hub.Expect(standIn.Runs()).To(BeEmpty())
}

func TestUnverifiedTLSNeedsTheFlag(t *testing.T) {
	hub, east := arrange(t)
	registration := east.registration()
	registration.Config.TLSClientConfig = testcluster.TLSClientConfig{Insecure: true}
	register(hub, registration)
	c := hub.Run("--clusters=east")
	app := hub.App("preview", east.byName())
	hub.AwaitEvent(app, "Warning ClaimRefused", "--allow-insecure-clusters")
	hub.Expect(east.proxy.Connections()).To(BeZero())

	hub.Must(c.Stop())
	hub.Run("--clusters=east", "--allow-insecure-clusters")
	east.AwaitClaim(app)
}

func TestNoCredentialShowsWhenALoginGoesWrong(t *testing.T) {
	hub := borrow(t, 1)[0]
	echo := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		http.Error(w, "refused "+r.Header.Get("Authorization")+" "+given, http.StatusInternalServerError)
	}))
	t.Cleanup(echo.Close)
	address := echo.Listener.Addr().String()
	trust := testcluster.TLSClientConfig{CAData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: echo.Certificate().Raw})}
	failures := []struct {
		name, server string
		config       testcluster.ClusterConfig
		reason       string
	}{
		{"token", echo.URL + "/token", testcluster.ClusterConfig{BearerToken: password, TLSClientConfig: trust}, "refused Bearer ***"},
		{"basic", echo.URL + "/basic", testcluster.ClusterConfig{Username: "berth", Password: password, TLSClientConfig: trust}, "refused Basic ***"},
		{"query", echo.URL + "/query?key=" + password, testcluster.ClusterConfig{TLSClientConfig: trust}, "refused"},
		{"userinfo", "https://berth:" + password + "@" + address, testcluster.ClusterConfig{}, "user name or password"},
		{"proxy", echo.URL + "/proxy", testcluster.ClusterConfig{ProxyURL: "http://berth:" + password + "%@" + address}, "proxyUrl"},
		{"json", echo.URL + "/json", testcluster.ClusterConfig{}, "not valid JSON"},
	}
	var names []string
	secrets := map[string]*corev1.Secret{}
	for _, failure := range failures {
		names = append(names, failure.name)
		secrets[failure.name] = register(hub, testcluster.Registration{Name: failure.name, Server: failure.server, Config: failure.config})
	}
	hub.Change(secrets["json"], func() { secrets["json"].Data["config"] = []byte(`{"bearerToken":` + password + `}`) })
	setClusters(hub, "*")
	hub.Secret("berth-system", "pull", "token=one")
	sync := hub.Sync("pull", "sourceNamespace: berth-system, sourceSecretName: pull, targetApplications: {projects: ['*']}, targetClusters: ['*']")
	c := hub.Run("--clusters=*", debugLog)

	for _, failure := range failures {
		app := hub.App(failure.name, kit.OnCluster("", failure.name))
		hub.Eventually(hub.Events).WithArguments(app).Should(ContainElement(HavePrefix("Warning")))
		hub.AwaitEvent(secrets[failure.name], "Warning ClusterUnavailable", failure.reason)
	}
	hub.AwaitStatus(sync, "ClusterUnavailable", 0, 0, 0)
	expectNoLeak(hub, c, names, nil, password, base64.StdEncoding.EncodeToString([]byte("berth:"+password)))
}

// expectNoLeak searches everything that Berth has said on the hub, and what its commands say when given flags.
func expectNoLeak(hub *kit.Kit, c *kit.Controller, clusters, flags []string, credentials ...string) {
	hub.T.Helper()
	said := map[string]string{}
	stored := storedClusters(hub)
	for _, cluster := range clusters {
		hub.Eventually(stored).Should(ContainSubstring(cluster))
	}
	var err error
	said["ConfigMap berth-clusters"], err = stored()
	hub.Must(err)
	said["the Events and statuses"], err = hub.Kubectl(hub.Ctx, "get", "events,secretsyncs,applications", "--all-namespaces", "-o", "json")
	hub.Must(err)

	commands := [][]string{{"status"}, {"doctor"}, {"plan"}}
	for _, cluster := range clusters {
		commands = append(commands, []string{"explain", "default", "--cluster=" + cluster})
	}
	for _, command := range commands {
		for _, format := range [][]string{nil, {"-o", "json"}} {
			args := slices.Concat(command, format, flags)
			output, _ := hub.Command(args...)
			hub.Expect(output).NotTo(Or(BeEmpty(), ContainSubstring("unknown flag")))
			said["berth "+strings.Join(args, " ")] = output
		}
	}
	said["the metrics"], said["the log"] = string(hub.Scrape(c)), c.Output()

	var leaks []string
	for place, text := range said {
		for line := range strings.Lines(text) {
			if slices.ContainsFunc(credentials, func(credential string) bool { return strings.Contains(line, credential) }) {
				leaks = append(leaks, place+": "+line)
			}
		}
	}
	hub.Expect(leaks).To(BeEmpty())
}

// storedClusters gives a function that reads the ConfigMap berth-clusters as text.
func storedClusters(hub *kit.Kit) func() (string, error) {
	return func() (string, error) {
		stored := &corev1.ConfigMap{}
		err := hub.Client.Get(hub.Ctx, types.NamespacedName{Namespace: "berth-system", Name: "berth-clusters"}, stored)
		return fmt.Sprint(stored.Annotations, stored.Data), err
	}
}

// connectProxy is an HTTP proxy that lets the user berth reach one address.
type connectProxy struct {
	address string
	// tunnels counts those that are open.
	tunnels atomic.Int32
}

func startConnectProxy(t *testing.T, target string) *connectProxy {
	proxy := &connectProxy{}
	login := "Basic " + base64.StdEncoding.EncodeToString([]byte("berth:"+password))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != target || r.Header.Get("Proxy-Authorization") != login {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		upstream, err := net.Dial("tcp", target)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer upstream.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		proxy.tunnels.Add(1)
		defer proxy.tunnels.Add(-1)
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}))
	t.Cleanup(server.Close)
	proxy.address = server.Listener.Addr().String()
	return proxy
}
