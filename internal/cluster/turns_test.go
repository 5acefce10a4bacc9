package cluster_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/cluster"
)

func TestATurnComesWhenAnotherEndsOrHasHungForASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		turns, started := cluster.NewTurns(), time.Now()
		endFirst := turns.Take(t.Context())
		for range 3 {
			turns.Take(t.Context())
		}
		g.Expect(time.Since(started)).To(BeZero())

		time.AfterFunc(100*time.Millisecond, endFirst)
		turns.Take(t.Context())
		g.Expect(time.Since(started)).To(Equal(100 * time.Millisecond))

		// Neither a second end nor one after a cancelled wait frees a turn.
		endFirst()
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		turns.Take(ctx)()
		g.Expect(time.Since(started)).To(Equal(200 * time.Millisecond))

		turns.Take(t.Context())
		g.Expect(time.Since(started)).To(Equal(time.Second))
	})
}
