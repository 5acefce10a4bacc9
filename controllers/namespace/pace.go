package namespace

import (
	"os"
	"strconv"
	"time"
)

func knob(name string, d int) int {
	if v, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return v
	}
	return d
}

var (
	kTarget = time.Duration(knob("K_TARGET", 8)) * time.Millisecond
	kFloor  = knob("K_FLOOR", 8)
	kUrgent = knob("K_URGENT", 1)
)

type pace struct {
	most, current float64
}

func newPace(workers int) pace { return pace{most: float64(workers), current: float64(workers)} }

func (p *pace) limit() int             { return int(p.current) }
func (p *pace) limitBesideUrgent() int { return kUrgent }
func (p *pace) reset()                 { p.current = p.most }

func (p *pace) observe(latency time.Duration) {
	p.current = min(float64(kFloor), p.most)
}
