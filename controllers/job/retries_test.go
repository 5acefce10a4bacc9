package job

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/internal/plan"
)

var (
	preview   = plan.Key{Cluster: "in-cluster", Namespace: "preview"}
	errDenied = apierrors.NewForbidden(schema.GroupResource{}, "preview", errors.New("denied"))
)

func failing(err error) []Failure { return []Failure{NewFailure(plan.Write{}, err)} }

func TestRetriesBackOffToHalfAMinuteForOneNamespaceAlone(t *testing.T) {
	g := NewWithT(t)
	var r retries
	var delays []time.Duration
	for range 100 {
		r.Set(preview, r.Get(preview).after(failing(errDenied)))
		delays = append(delays, r.When(preview))
	}
	const ms = time.Millisecond
	g.Expect(delays[:9]).To(Equal([]time.Duration{200 * ms, 400 * ms, 800 * ms, 1600 * ms, 3200 * ms, 6400 * ms, 12800 * ms, 25600 * ms, 30 * time.Second}))
	g.Expect(delays[9:]).To(HaveEach(30 * time.Second))
	g.Expect(r.When(plan.Key{Cluster: "other", Namespace: preview.Namespace})).To(Equal(200 * ms))

	r.Forget(preview)
	g.Expect(r.When(preview)).To(Equal(30*time.Second), "a reconcile that only asks for a confirmation is no success")
	r.Set(preview, retryState{})
	g.Expect(r.byKey).To(BeEmpty())
}

func TestAConflictIsRetriedAtOnceAndQuietlyUntilItPersists(t *testing.T) {
	g := NewWithT(t)
	conflict := failing(ErrOutdated)
	state := retryState{}.after(conflict)
	g.Expect(state.delay(maxRetryDelay)).To(Equal(2 * time.Millisecond))
	g.Expect(state.err(conflict)).To(Succeed())
	g.Expect(state.persistent() || conflict[0].Refused).To(BeFalse())

	for range persistentConflicts - 1 {
		state = state.after(conflict)
	}
	g.Expect(state.err(conflict)).To(HaveOccurred())
	g.Expect(state.persistent()).To(BeTrue())
}

func TestANamespaceGoesLastOnceItKeepsFailingOrHangsAmongMany(t *testing.T) {
	g := NewWithT(t)
	denied, crowdedOut := failing(errDenied), failing(errTooManyHanging)
	once := retryState{}.after(denied)
	g.Expect(once.priority(denied)).To(BeNil())
	g.Expect(once.after(denied).priority(denied)).To(HaveValue(BeEquivalentTo(plan.Failing)))
	g.Expect(once.priority(crowdedOut)).To(HaveValue(BeEquivalentTo(plan.Failing)))
}

func TestARequestThatHungIsPersistentAtOnce(t *testing.T) {
	NewWithT(t).Expect(retryState{}.after([]Failure{{Waited: 10 * time.Second}}).persistent()).To(BeTrue())
}
