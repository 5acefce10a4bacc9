package namespace

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
)

var (
	preview = plan.Key{Cluster: "in-cluster", Namespace: "preview"}

	errDenied      = apierrors.NewForbidden(schema.GroupResource{}, "preview", errors.New("denied"))
	errWebhookDown = apierrors.NewInternalError(errors.New("failed calling webhook"))
	errUnavailable = apierrors.NewServiceUnavailable("restarting")
)

func failing(verb plan.Verb, err error) []failure {
	action := plan.Action{Verb: verb}
	if verb == plan.CreateCopy {
		action.Rules = []string{"secretsync/pull"}
	}
	return []failure{newFailure(action, err)}
}

// repeat records the same failures for as many reconciles as make them persistent.
func repeat(r *retries, failures []failure) retryState {
	for range persistentFailures {
		r.record(preview, failures, false)
	}
	return r.of(preview)
}

func TestRetriesBackOffToHalfAMinuteAndASuccessResetsThem(t *testing.T) {
	g := NewWithT(t)
	var r retries
	var delays []time.Duration
	for range 100 {
		r.record(preview, failing(plan.CreateCopy, errDenied), false)
		delays = append(delays, r.When(preview))
	}
	const ms = time.Millisecond
	g.Expect(delays[:9]).To(Equal([]time.Duration{200 * ms, 400 * ms, 800 * ms, 1600 * ms, 3200 * ms, 6400 * ms, 12800 * ms, 25600 * ms, 30 * time.Second}))
	g.Expect(delays[9:]).To(HaveEach(30 * time.Second))
	g.Expect(r.When(plan.Key{Cluster: "other", Namespace: preview.Namespace})).To(Equal(200 * ms))

	r.Forget(preview)
	r.record(preview, nil, true)
	g.Expect(r.When(preview)).To(Equal(30*time.Second), "asking for a confirmation is no success")
	r.record(preview, nil, false)
	g.Expect(r.byKey).To(BeEmpty())
}

func TestAConflictIsRetriedAtOnceAndQuietlyUntilItPersists(t *testing.T) {
	g := NewWithT(t)
	var r retries
	conflict := failing(plan.WriteRecord, errOutdated)
	state := r.record(preview, conflict, false)
	g.Expect(state.delay()).To(Equal(2 * time.Millisecond))
	g.Expect(state.err(conflict)).To(Succeed())
	g.Expect(state.shouldReport(conflict[0])).To(BeFalse())

	for range persistentConflicts - 1 {
		state = r.record(preview, conflict, false)
	}
	g.Expect(state.err(conflict)).To(HaveOccurred())
	g.Expect(state.shouldReport(conflict[0])).To(BeTrue())
}

func TestOnlyANamespaceWhoseCopiesKeepFailingGoesLast(t *testing.T) {
	g := NewWithT(t)
	var r retries
	copies, teardown := failing(plan.CreateCopy, errWebhookDown), failing(plan.DeleteNamespace, errWebhookDown)
	g.Expect(r.record(preview, copies, false).priority(copies)).To(Equal(priorityRepair))
	g.Expect(r.record(preview, copies, false).priority(copies)).To(Equal(priorityFailing))
	g.Expect(r.record(preview, teardown, false).priority(teardown)).To(Equal(priorityRepair))
}

func TestARefusalSaysWhichStepOfATeardownKeepsFailing(t *testing.T) {
	for name, c := range map[string]struct {
		failures []failure
		want     plan.Refusal
	}{
		"a denied deletion":          {failing(plan.DeleteNamespace, errDenied), plan.Refusal{Deletion: true}},
		"a webhook that is down":     {failing(plan.DeleteNamespace, errWebhookDown), plan.Refusal{Deletion: true}},
		"a denied record":            {failing(plan.WriteRecord, errDenied), plan.Refusal{Record: true}},
		"a kind that cannot be read": {failing(confirmTeardown, &cluster.ContentsError{Cause: errUnavailable}), plan.Refusal{Reads: true}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := NewWithT(t)
				var r retries
				c.want.Since, c.want.Message = time.Now(), c.failures[0].message
				g.Expect(r.record(preview, c.failures, false).refusal.Message).To(BeEmpty(), "once may be chance")
				time.Sleep(time.Minute)
				g.Expect(repeat(&r, c.failures).refusal).To(Equal(c.want))
				g.Expect(r.record(preview, failing(plan.CreateCopy, errDenied), false).refusal).To(BeZero(), "the teardown has gone on")
			})
		})
	}
}

func TestAnOutageIsNoRefusal(t *testing.T) {
	for _, err := range []error{errUnavailable, apierrors.NewTooManyRequests("busy", 1), errors.New("connection refused")} {
		NewWithT(t).Expect(repeat(&retries{}, failing(plan.DeleteNamespace, err)).refusal).To(BeZero(), "%v", err)
	}
}

func TestARequestThatHungIsPersistentAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung := failing(plan.DeleteNamespace, errWebhookDown)
		hung[0].waited = 10 * time.Second
		want := plan.Refusal{Message: hung[0].message, Since: time.Now().Add(-10 * time.Second), Deletion: true}
		NewWithT(t).Expect(new(retries).record(preview, hung, false).refusal).To(Equal(want))
	})
}
