package login

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// renewBefore allows for clocks that differ, and for a wait behind the commands of other clusters.
	renewBefore = 2 * time.Minute
	// minReuse keeps a command that prints expired tokens from running for every request.
	minReuse = time.Second
	// The wait after a failure starts at minReuse, and doubles up to maxBackoff.
	maxBackoff = time.Minute
)

// token is what a login command printed. A zero expiry means that it serves until it is rejected.
type token struct {
	value  string
	expiry time.Time
}

// tokenCache runs a login command when a token is needed, and never twice at once.
type tokenCache struct {
	fetch   func(context.Context) (token, error)
	limiter *Limiter

	mutex  sync.Mutex
	latest *attempt
	// serving is an earlier attempt, whose token is used until it expires or a later attempt succeeds.
	serving *attempt
}

// attempt is one run of the command. The fields after done may be read once that is closed.
type attempt struct {
	// backoff is how long the attempt before it stood after failing, or zero.
	backoff time.Duration

	done            chan struct{}
	auth            authorization
	err             error
	renewAt, expiry time.Time
}

func (c *tokenCache) get(ctx, lifetime context.Context) (authorization, error) {
	current := c.current(lifetime)
	if !current.finished() {
		select {
		case <-current.done:
		case <-ctx.Done():
			return authorization{}, fmt.Errorf("the login command has not finished: %w", ctx.Err())
		}
	}
	return current.auth, current.err
}

// current returns the attempt that serves a request now, and starts a new one if that is due.
func (c *tokenCache) current(lifetime context.Context) *attempt {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.latest == nil || c.latest.stale() {
		next := &attempt{done: make(chan struct{})}
		if c.latest != nil && c.latest.err != nil {
			next.backoff = c.latest.nextBackoff()
		} else {
			c.serving = c.latest
		}
		c.latest = next
		// The command is tied to no request, so one that is slower than a probe still serves the next.
		go c.run(lifetime, next)
	}
	hasSucceeded := c.latest.finished() && c.latest.err == nil
	if !hasSucceeded && c.serving != nil && time.Now().Before(c.serving.expiry) {
		return c.serving
	}
	return c.latest
}

func (c *tokenCache) rejected(auth authorization) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.serving != nil && c.serving.auth.header == auth.header {
		c.serving = nil
	}
	// A late 401 for an earlier token says nothing about the present one.
	if c.latest != nil && c.latest.finished() && c.latest.auth.header == auth.header {
		c.latest = nil
	}
}

func (c *tokenCache) wait() {
	c.mutex.Lock()
	latest := c.latest
	c.mutex.Unlock()
	if latest != nil {
		<-latest.done
	}
}

func (c *tokenCache) run(lifetime context.Context, a *attempt) {
	defer close(a.done)
	fetched, err := c.limiter.run(lifetime, a.backoff > 0, c.fetch)
	now := time.Now()
	if err != nil {
		a.err, a.renewAt = &CommandError{Err: err}, now.Add(a.nextBackoff())
		return
	}
	a.auth, a.expiry = bearer(fetched.value), fetched.expiry
	if !fetched.expiry.IsZero() {
		life := max(fetched.expiry.Sub(now), 0)
		a.renewAt = now.Add(max(life-renewBefore, life/2, minReuse))
	}
}

// nextBackoff is how long the attempt stands if it fails.
func (a *attempt) nextBackoff() time.Duration { return min(max(2*a.backoff, minReuse), maxBackoff) }

func (a *attempt) finished() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

func (a *attempt) stale() bool {
	return a.finished() && !a.renewAt.IsZero() && !time.Now().Before(a.renewAt)
}
