package operation_test

import (
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

var cluster = kit.Share(kit.NoArgo)

func TestItIsAliveAtOnceAndReadyOnceItHasReadTheCluster(t *testing.T) {
	t.Parallel()
	k := cluster(t)
	proxy := k.Through()
	proxy.SetFault(func(r *http.Request) testcluster.Fault {
		if r.URL.Path == "/api/v1/namespaces" {
			return testcluster.ServerError
		}
		return testcluster.Pass
	})
	c := k.Launch(proxy.Identity)
	k.Eventually(c.Alive).Should(Succeed())
	k.Eventually(func() float64 { return k.Scrape(c).Sum("berth_cluster_readable") }).Should(BeZero())
	k.Expect(c.Ready()).To(HaveOccurred())
	k.Expect(k.Scrape(c).Sum("berth_sync_total")).To(BeZero())

	proxy.SetFault(nil)
	k.Eventually(c.Ready).Should(Succeed())
	k.Eventually(func() float64 { return k.Scrape(c).Sum("berth_last_success_timestamp_seconds") }).Should(BeNumerically(">", 0))
	k.Expect(k.Scrape(c).Sum("berth_cluster_readable")).To(BeEquivalentTo(1))
}

func TestItLogsJSONAndStopsCleanly(t *testing.T) {
	t.Parallel()
	k := cluster(t)
	c := k.Run("--zap-log-level=debug")
	k.Settle(c)
	k.Expect(c.Stop()).To(Succeed())
	k.Expect(c.Output()).To(ContainSubstring(`"msg":"Starting"`))
	for line := range strings.Lines(c.Output()) {
		var entry struct{ Level, Msg string }
		k.Expect(json.Unmarshal([]byte(line), &entry)).To(Succeed(), line)
		k.Expect(entry.Level).To(BeElementOf("debug", "info"), line)
	}
}

func TestABadFlagOrClusterGetsOneLine(t *testing.T) {
	t.Parallel()
	k := cluster(t)
	closed := k.Through()
	closed.Close()
	occupied, err := new(net.ListenConfig).Listen(k.Ctx, "tcp", "127.0.0.1:0")
	k.Must(err)
	defer occupied.Close()
	for flag, words := range map[string]string{
		"--grace-period=soon": "30m",
		"--workers=0":         "--workers",
		"--resync=5ms":        "--resync",
		"--compat=reflector":  "deckhouse",
		"--projects=":         "blank",
		"--zap-log-level=all": "zap-log-level",
		"--no-such-flag":      "--no-such-flag",
		"--kubeconfig=absent": "absent",
		"--context=absent":    "absent",

		"--protected-namespaces=prod-.*":                     "regular expression",
		"--leader-elect-renew-deadline=20s":                  "--leader-elect-lease-duration",
		"--leader-elect-retry-period=8s":                     "at least twice",
		"--leader-elect-retry-period=0":                      "such as 1s",
		"--metrics-bind-address=8080":                        "HOST:PORT",
		"--metrics-bind-address=" + occupied.Addr().String(): "already in use",
		"--kubeconfig=" + closed.Identity.Kubeconfig:         "cannot reach the cluster",
	} {
		output, err := exec.CommandContext(k.Ctx, kit.Binary(), "run", "--kubeconfig="+k.Berth.Kubeconfig,
			"--metrics-bind-address=0", "--health-probe-bind-address=0", flag).CombinedOutput()
		k.Expect(err).To(HaveOccurred(), flag)
		k.Expect(string(output)).To(And(ContainSubstring(words), MatchRegexp(`\Aerror: .*\n\z`)), flag)
	}
}

func TestSecureMetricsAreForThoseWhomRBACPermits(t *testing.T) {
	t.Parallel()
	k := cluster(t)
	c := k.Run("--metrics-secure")
	stranger, err := k.ServiceAccount(k.Ctx, "default", "stranger")
	k.Must(err)
	// The certificate is the controller's own.
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	defer web.CloseIdleConnections()
	for token, want := range map[string]int{
		"": http.StatusUnauthorized, "invented": http.StatusUnauthorized,
		stranger.Config.BearerToken: http.StatusForbidden, k.Admin.Config.BearerToken: http.StatusOK,
	} {
		request, err := http.NewRequestWithContext(k.Ctx, http.MethodGet, "https://"+c.MetricsAddress+"/metrics", nil)
		k.Must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		k.Eventually(func() (int, error) {
			reply, err := web.Do(request)
			if err != nil {
				return 0, err
			}
			return reply.StatusCode, reply.Body.Close()
		}).Should(Equal(want))
	}
}
