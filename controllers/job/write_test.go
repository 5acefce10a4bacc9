package job

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/plan"
)

// answerAfter is a write that takes some time, unless it is cancelled.
func answerAfter(d time.Duration) Request {
	return Request{Send: func(ctx context.Context) error {
		cache.Sleep(ctx, d)
		return ctx.Err()
	}}
}

func runnerWith(workers int64) *Runner {
	return &Runner{job: Job{SlowAfter: time.Second, Timeout: time.Minute}, workers: workers, slowWrites: semaphore.NewWeighted(workers / slowShare)}
}

// sendSlowWrites starts that many at once.
func sendSlowWrites(ctx context.Context, r *Runner, count int) <-chan error {
	results := make(chan error, count)
	for range count {
		go func() { results <- r.send(ctx, answerAfter(10*time.Second)) }()
	}
	return results
}

func TestSlowWritesGiveUpTheirWorkersWhenFewAreFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, r, started := NewWithT(t), runnerWith(8), time.Now()
		results := sendSlowWrites(t.Context(), r, 8)
		for range 2 {
			g.Expect(<-results).To(MatchError(errTooManyHanging))
		}
		g.Expect(time.Since(started)).To(Equal(time.Second))
		g.Expect(r.send(t.Context(), answerAfter(time.Millisecond))).To(Succeed(), "a quick write needs no room")

		for range 4 {
			g.Expect(<-results).To(Or(Succeed(), MatchError(errTooManyHanging)))
		}
		g.Expect(errors.Join(<-results, <-results)).To(Succeed(), "a quarter of the workers may wait")
		g.Expect(r.slowWrites.TryAcquire(2)).To(BeTrue(), "their room is free again")
	})
}

func TestNoSlowWriteIsCancelledWhileWorkersAreFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results := sendSlowWrites(t.Context(), runnerWith(8), 6)
		for range 6 {
			NewWithT(t).Expect(<-results).To(Succeed())
		}
	})
}

func TestAWriteThatHangsIsReportedAndThenTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, started := NewWithT(t), time.Now()
		var reportedAfter time.Duration
		request := answerAfter(time.Hour)
		request.OnHang = func() { reportedAfter = time.Since(started) }

		g.Expect(runnerWith(4).send(t.Context(), request)).To(MatchError(context.DeadlineExceeded))
		g.Expect(reportedAfter).To(Equal(HangAfter))
		g.Expect(time.Since(started)).To(Equal(time.Minute))
	})
}

func TestNoFailureQuotesTheAPIServerOnASecretOrACopy(t *testing.T) {
	g := NewWithT(t)
	quoting := apierrors.NewBadRequest("hunter2 is too short")
	messageFor := func(kind string, err error) string {
		return NewFailure(plan.Write{Object: corev1.ObjectReference{Kind: kind}}, err).Message
	}
	explained := &ExplainedError{Err: quoting, Cause: quoting.Error()}
	g.Expect([]string{messageFor("Secret", quoting), messageFor("ConfigMap", quoting), messageFor("Secret", explained)}).
		NotTo(ContainElement(ContainSubstring("hunter2")))
	g.Expect(messageFor("ConfigMap", explained)).To(ContainSubstring("hunter2"), "a template's ConfigMap holds nothing secret")
}
