package login

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/logincommand"
)

var withCommand = clusterConfig{Exec: &execConfig{Command: authCommand, Args: []string{"gcp"}}}

func permitting(path string) Policy { return Policy{Commands: map[string]string{authCommand: path}} }

func TestTheCommandGetsItsNameArgumentsAndVariables(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("AWS_ROLE_ARN", "the Pod's")
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("ARGOCD_BINARY_NAME", "argocd-server")
	t.Setenv("BERTH_OWN", "private")
	s := startServer(t, whoAmI)
	standIn := logincommand.Install(t, logincommand.Behaviour{Token: "abc"})
	config := clusterConfig{BearerToken: "unused", Exec: &execConfig{
		Command: "/usr/local/bin/" + authCommand, Args: []string{"azure"}, Env: map[string]string{"AWS_REGION": "us-east-2"}, APIVersion: execV1,
	}}

	connection := s.connect(t, config, permitting(standIn.Path))
	g.Expect(standIn.Runs()).To(BeEmpty())
	g.Expect(get(t.Context(), connection.Config)).To(Equal("Bearer abc"))
	run := standIn.Runs()[0]
	g.Expect(run.Args).To(Equal([]string{authCommand, "azure"}))
	g.Expect(run.Env).To(ContainElements("AWS_ROLE_ARN=the Pod's", "AWS_REGION=us-east-2", MatchRegexp(`^KUBERNETES_EXEC_INFO=.*/v1"`)))
	g.Expect(run.Env).NotTo(ContainElement(MatchRegexp(`^(ARGOCD_|BERTH_|AWS_REGION=eu)`)))

	config.AWS = &awsConfig{ClusterName: "prod", RoleARN: "arn:aws:iam::1:role/berth", Profile: "team"}
	g.Expect(get(t.Context(), s.connect(t, config, permitting(standIn.Path)).Config)).To(Equal("Bearer abc"))
	g.Expect(strings.Join(standIn.Runs()[1].Args, " ")).
		To(Equal("argocd-k8s-auth aws --cluster-name prod --role-arn arn:aws:iam::1:role/berth --profile team"))
}

func TestATokenServesUntilItIsRejectedOrExpires(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	s := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.UserAgent() == "reject" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		whoAmI(w, r)
	})
	standIn := logincommand.Install(t, logincommand.Behaviour{Token: credential, Lifetime: time.Hour})
	connection := s.connect(t, withCommand, permitting(standIn.Path))
	ask := func() (string, error) { return get(t.Context(), connection.Config) }
	g.Expect(ask()).To(Equal("Bearer " + credential))

	standIn.Set(logincommand.Behaviour{Token: "second", Lifetime: 2 * time.Second})
	g.Expect(ask()).To(Equal("Bearer " + credential))
	g.Expect(standIn.Runs()).To(HaveLen(1))

	rejected := *connection.Config
	rejected.UserAgent = "reject"
	_, err := get(t.Context(), &rejected)
	g.Expect(err).To(Satisfy(apierrors.IsUnauthorized))
	cause, _ := apierrors.StatusCause(err, metav1.CauseTypeUnexpectedServerResponse)
	g.Expect(cause.Message).To(MatchRegexp(`^Bearer \*+$`))
	g.Expect(ask()).To(Equal("Bearer second"))

	standIn.Set(logincommand.Behaviour{Token: "third"})
	g.Eventually(ask, patience, poll).Should(Equal("Bearer third"))

	runs := len(standIn.Runs())
	connection.transport.credentials.rejected(bearer("second"))
	g.Expect(ask()).To(Equal("Bearer third"))
	g.Expect(standIn.Runs()).To(HaveLen(runs), "a late 401 for an earlier token")
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		runs := 0
		cache := &tokenCache{limiter: NewLimiter(), fetch: func(context.Context) (token, error) {
			runs++
			return token{value: "abc", expiry: time.Now().Add(15 * time.Minute)}, nil
		}}
		for _, step := range []struct {
			wait time.Duration
			runs int
		}{{0, 1}, {13*time.Minute - time.Second, 1}, {time.Second, 2}} {
			time.Sleep(step.wait)
			g.Expect(cache.get(t.Context(), t.Context())).Error().NotTo(HaveOccurred())
			synctest.Wait()
			g.Expect(runs).To(Equal(step.runs))
		}
	})
}

func TestAFailedCommandIsNotQuoted(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	s := startServer(t, whoAmI)
	standIn := logincommand.Install(t, logincommand.Behaviour{})
	var connection *Connection
	for want, behaviour := range map[string]logincommand.Behaviour{
		"failed (exit status 3)":          {Token: credential, Stderr: credential, ExitCode: 3},
		"did not print an ExecCredential": {Stdout: `{"kind":"ExecCredential","status":{"expirationTimestamp":"s3cr3t"}}`},
		"printed no usable token":         {Stdout: `{"kind":"ExecCredential","status":{"clientKeyData":"s3cr3t"}}`},
		"printed more than 64 KiB":        {Stdout: strings.Repeat(credential, maxOutputBytes)},
	} {
		standIn.Set(behaviour)
		connection = s.connect(t, withCommand, permitting(standIn.Path))
		g.Expect(failureOf(t.Context(), connection)).To(failWithoutLeak("the login command argocd-k8s-auth " + want))
	}
	missing := s.connect(t, withCommand, permitting(filepath.Join(t.TempDir(), "missing")))
	g.Expect(failureOf(t.Context(), missing)).To(failWithoutLeak("check its path in --cluster-commands"))
	g.Expect(s.opened.Load()).To(BeZero())

	standIn.Set(logincommand.Behaviour{Token: "abc"})
	g.Eventually(func() error { return failureOf(t.Context(), connection) }, patience, poll).Should(Succeed())
}

func TestASlowCommandServesTheNextRequests(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	standIn := logincommand.Install(t, logincommand.Behaviour{Hang: true})
	connection := startServer(t, whoAmI).connect(t, withCommand, permitting(standIn.Path))
	results := make(chan error, 4)
	impatient, giveUp := context.WithCancel(t.Context())
	go func() { results <- failureOf(impatient, connection) }()
	g.Eventually(standIn.Runs, patience, poll).Should(HaveLen(1))

	giveUp()
	g.Eventually(results, patience, poll).Should(Receive(And(MatchError(context.Canceled), failWithoutLeak("login command has not finished"))))

	for range cap(results) {
		go func() { results <- failureOf(t.Context(), connection) }()
	}
	standIn.Set(logincommand.Behaviour{Token: "abc"})
	for range cap(results) {
		g.Expect(<-results).To(Succeed())
	}
	g.Expect(standIn.Runs()).To(HaveLen(1))
}

func TestACommandIsKilledWithItsChildren(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		hang, close bool
		want        OmegaMatcher
	}{
		"at the deadline":    {hang: true, want: failWithoutLeak("did not finish within 10s, and was killed; check the cloud identity of Berth's own Pod")},
		"by Close":           {hang: true, close: true, want: MatchError(ErrClosed)},
		"after it has ended": {want: Succeed()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			standIn := logincommand.Install(t, logincommand.Behaviour{Token: credential, Stderr: credential, Hang: c.hang, Child: true})
			connection := startServer(t, whoAmI).connect(t, withCommand, permitting(standIn.Path))
			result := make(chan error, 1)
			go func() { result <- failureOf(t.Context(), connection) }()
			g.Eventually(standIn.Runs, patience, poll).Should(HaveLen(1))
			run := standIn.Runs()[0]
			if c.close {
				g.Expect(run.Alive()).To(BeTrue())
				connection.Close()
			}
			g.Expect(<-result).To(c.want)
			g.Eventually(run.Alive, patience, poll).Should(BeFalse())
		})
	}
}
