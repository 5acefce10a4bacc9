package namespace

import "time"

const (
	// An answer within acceptableLatency shows no queue that is worth shortening.
	acceptableLatency = 8 * time.Millisecond
	// Bulk work is never narrowed to fewer writes a second than minBulkRate. Answers that slow
	// are more likely waiting for a webhook than for each other, and then every worker helps.
	minBulkRate = 400
	// paceStep is how far one answer moves the limit.
	paceStep = 0.25
)

// pace finds how many bulk reconciles keep the API server busy. Beyond that number, writes only
// wait in its queues, which makes a rotation no faster and each write of a new preview slower.
// Such waiting shows as answers that take over twice as long as the fastest one.
type pace struct {
	// The limit moves between a quarter of the workers and all of them.
	least, most, current float64
	fastest              time.Duration
}

func newPace(workers int) pace {
	return pace{least: float64(max(workers/4, 1)), most: float64(workers), current: float64(workers)}
}

// limit is how many bulk reconciles may run.
func (p *pace) limit() int { return int(p.current) }

// reset forgets what earlier answers have shown.
func (p *pace) reset() { p.current, p.fastest = p.most, 0 }

// observe takes the time that one write of a bulk reconcile waited for its answer.
func (p *pace) observe(latency time.Duration) {
	if p.fastest == 0 || latency < p.fastest {
		p.fastest = latency
	}
	wasQueued := latency > max(acceptableLatency, 2*p.fastest)
	if wasQueued && p.current/latency.Seconds() > minBulkRate {
		p.current = max(p.current-paceStep, p.least)
	} else {
		p.current = min(p.current+paceStep, p.most)
	}
}
