package activity_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/activity"
	"github.com/berth-dev/berth/internal/plan"
)

// poll returns a Poller that has had one answer.
func poll(t *testing.T, status int, body string) *activity.Poller {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("query") != "requests" {
			t.Errorf("the query is %q", r.FormValue("query"))
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	defer server.Close()
	p, err := activity.New(strings.Replace(server.URL, "//", "//user:hunter2@", 1), " requests\n")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	if status == 0 {
		server.Close()
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p.Answered, p.IsServed = cancel, func(cluster string) bool { return cluster == "far" }
	NewWithT(t).Expect(p.Start(ctx)).To(Succeed())
	return p
}

func vector(samples ...string) string {
	return `{"status":"success","data":{"resultType":"vector","result":[` + strings.Join(samples, ",") + `]}}`
}

func sample(labels, value string) string {
	return `{"metric":{` + labels + `},"value":[1,"` + value + `"]}`
}

func TestAPositiveSampleIsActivityInItsNamespaceOnItsCluster(t *testing.T) {
	p := poll(t, http.StatusOK, vector(
		sample(`"namespace":"used"`, "0.1"), sample(`"namespace":"idle"`, "0"), sample(`"namespace":"unknown"`, "NaN"),
		sample(`"namespace":"remote","cluster":"far"`, "1"), sample(`"namespace":"labelled","cluster":"production"`, "1")))
	for key, want := range map[[2]string]bool{
		{"in-cluster", "used"}: true, {"far", "used"}: false, {"in-cluster", "idle"}: false, {"in-cluster", "unknown"}: false,
		{"far", "remote"}: true, {"in-cluster", "remote"}: false, {"in-cluster", "labelled"}: true,
	} {
		if traffic := p.Of(plan.Key{Cluster: key[0], Namespace: key[1]}); traffic.SeenAt.IsZero() == want || traffic.AsOf.IsZero() {
			t.Errorf("%v has %+v", key, traffic)
		}
	}
}

func TestAnAnswerThatSaysNothingOfUseIsAFailure(t *testing.T) {
	for cause, p := range map[string]*activity.Poller{
		"connection refused": poll(t, 0, ""),
		"parse error":        poll(t, http.StatusBadRequest, `{"status":"error","errorType":"bad_data","error":"parse error"}`),
		"no instant vector":  poll(t, http.StatusOK, `{"status":"success","data":{"resultType":"scalar","result":[1,"1"]}}`),
		"label namespace":    poll(t, http.StatusOK, vector(sample(`"exported_namespace":"used"`, "1"))),
	} {
		NewWithT(t).Expect(p.Of(plan.Key{}).Failure).To(And(ContainSubstring(cause), Not(ContainSubstring("hunter2"))))
	}
	NewWithT(t).Expect(poll(t, http.StatusOK, vector()).IsFailing()).To(BeFalse())
}

func TestTheFlagsComeTogether(t *testing.T) {
	g := NewWithT(t)
	g.Expect(activity.New("", "")).To(BeNil())
	g.Expect(activity.New("http://prometheus", "")).Error().To(MatchError(ContainSubstring("pass both")))
	g.Expect(activity.New("prometheus:9090", "up")).Error().To(MatchError(ContainSubstring("is no URL")))
}
