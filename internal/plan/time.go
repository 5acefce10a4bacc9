package plan

import "time"

// DeadlineAfter returns now plus a delay, rounded up to a whole second as the record stores it.
func (in *Input) DeadlineAfter(delay time.Duration) time.Time {
	return in.Now.Add(delay + time.Second - 1).Truncate(time.Second).UTC()
}

// Later is the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
