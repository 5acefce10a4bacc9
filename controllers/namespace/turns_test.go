package namespace

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/berth-dev/berth/internal/plan"
)

func TestAThousandNamespacesGetTheirTurnsAtABoundedPace(t *testing.T) {
	g, now := NewWithT(t), time.Now()
	var all turns
	inEachSecond := map[time.Duration]int{}
	for i := range 1000 {
		at := all.take(numberedKey(i), plan.TurnToSleep, now)
		inEachSecond[at.Sub(now).Truncate(time.Second)]++
		if at.After(now) {
			g.Expect(all.take(numberedKey(i), plan.TurnToSleep, now)).To(Equal(at), "asking again must not cost the place")
		}
	}
	g.Expect(inEachSecond).To(And(HaveLen(100), HaveEach(BeNumerically("<=", 20))))
	g.Expect(all.take(numberedKey(0), plan.TurnToWake, now)).To(Equal(now), "a wake must not wait behind those that fall asleep")
}

func TestADeadlineDoesNotRaiseThePriorityOfEarlierWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, key, started := NewWithT(t), numberedKey(0), time.Now()
		q := &queue{PriorityQueue: priorityqueue.New[plan.Key](""), pool: newWorkerPool(1)}
		defer q.ShutDown()
		next := func() int {
			_, priority, _ := q.GetWithPriority()
			q.Done(key)
			return priority
		}
		q.addAt(key, priorityUrgent, started.Add(2*time.Hour))
		q.addAt(key, priorityUrgent, started.Add(time.Hour))
		q.add(key, priorityBulk)
		g.Expect(next()).To(Equal(priorityBulk))
		g.Expect(next()).To(Equal(priorityUrgent))
		g.Expect(time.Since(started)).To(Equal(time.Hour))
	})
}
