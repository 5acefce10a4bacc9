package login

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// renewBefore allows for clocks that differ, and for the time that a request takes.
	renewBefore = time.Minute
	// minReuse keeps a command that fails, or prints expired tokens, from running for every request.
	minReuse = time.Second
)

// token is what a login command printed. A zero expiry means that it serves until it is rejected.
type token struct {
	value  string
	expiry time.Time
}

// tokenCache runs a login command when a token is needed, and never twice at once.
type tokenCache struct {
	fetch func(context.Context) (token, error)

	mutex  sync.Mutex
	latest *attempt
}

// attempt is one run of the command. Its other fields may be read once done is closed.
type attempt struct {
	done    chan struct{}
	auth    authorization
	err     error
	renewAt time.Time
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

// current returns the attempt that is running or still serves, or else starts one.
func (c *tokenCache) current(lifetime context.Context) *attempt {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.latest == nil || c.latest.stale() {
		c.latest = &attempt{done: make(chan struct{})}
		// The command is tied to no request, so one that is slower than a probe still serves the next.
		go c.latest.run(lifetime, c.fetch)
	}
	return c.latest
}

func (c *tokenCache) rejected(auth authorization) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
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

func (a *attempt) run(lifetime context.Context, fetch func(context.Context) (token, error)) {
	defer close(a.done)
	fetched, err := fetch(lifetime)
	now := time.Now()
	if err != nil {
		a.err, a.renewAt = err, now.Add(minReuse)
		return
	}
	a.auth = bearer(fetched.value)
	if !fetched.expiry.IsZero() {
		life := max(fetched.expiry.Sub(now), 0)
		a.renewAt = now.Add(max(life-renewBefore, life/2, minReuse))
	}
}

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
