package namespace

import (
	"testing"
	"time"
)

func TestPaceSettlesOnWhatKeepsTheServerBusy(t *testing.T) {
	const workers = 32
	for name, c := range map[string]struct {
		// latency is the server's answer time, with so many writes in flight.
		latency     func(inFlight int) time.Duration
		least, most int
	}{
		"a server that does one write a millisecond": {
			func(inFlight int) time.Duration { return time.Duration(inFlight) * time.Millisecond }, 8, 9,
		},
		"a server that does two": {
			func(inFlight int) time.Duration { return time.Duration(inFlight) * time.Millisecond / 2 }, 15, 17,
		},
		"a distant server with room to spare": {
			func(int) time.Duration { return 30 * time.Millisecond }, workers, workers,
		},
		"a webhook that takes 100 ms, except in the first namespace": {
			func(inFlight int) time.Duration {
				if inFlight == 1 {
					return time.Millisecond
				}
				return 100 * time.Millisecond
			}, workers, workers,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPace(workers)
			p.observe(c.latency(1))
			for range 1000 {
				p.observe(c.latency(p.limit()))
			}
			if got := p.limit(); got < c.least || got > c.most {
				t.Errorf("the limit is %d, want %d to %d", got, c.least, c.most)
			}
			if p.reset(); p.limit() != workers {
				t.Errorf("after a reset the limit is %d, want %d", p.limit(), workers)
			}
		})
	}
}

func TestPaceLetsOneWorkerWork(t *testing.T) {
	p := newPace(1)
	for _, latency := range []time.Duration{time.Millisecond, 20 * time.Millisecond, time.Second} {
		if p.observe(latency); p.limit() != 1 {
			t.Errorf("after an answer in %s the limit is %d, want 1", latency, p.limit())
		}
	}
}
