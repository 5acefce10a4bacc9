package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/hub"
	"github.com/berth-dev/berth/internal/login"
	"github.com/berth-dev/berth/internal/parse"
)

const (
	firstRetryDelay = time.Second
	maxRetryDelay   = 5 * time.Second
	// refusedRetryDelay is for a refusal that may end on the cluster's side, as when a right is granted.
	refusedRetryDelay = 10 * time.Second
)

// refusalError says that Berth will not work through a registration, although the cluster may answer.
type refusalError Health

func (e *refusalError) Error() string { return e.Message }

// member keeps connecting to one cluster with one set of credentials.
type member struct {
	fleet        *Fleet
	name         string
	registration *hub.Registration
	// refusal is set if the registration is not even tried.
	refusal string
	// wake is notified when the rules have changed, or more of the cluster has been read.
	wake cache.Signal
	stop func()
}

func newMember(f *Fleet, registration *hub.Registration) *member {
	return &member{fleet: f, name: registration.ID().String(), registration: registration, wake: cache.NewSignal()}
}

func (m *member) sameLogin(other *member) bool {
	a, b := m.registration, other.registration
	return a.Server == b.Server && bytes.Equal(a.Config, b.Config) && m.refusal == other.refusal
}

func (m *member) start(ctx context.Context) {
	ctx = logr.NewContext(ctx, logr.FromContextOrDiscard(ctx).WithValues("cluster", m.name))
	m.stop = m.fleet.options.Group.RunUntilStopped(ctx, m)
}

// Run serves the cluster until ctx ends, and connects again whenever it has lost it.
func (m *member) Run(ctx context.Context, resync time.Duration) {
	if m.refusal != "" {
		m.report(Health{State: Refused, Message: m.refusal})
		return
	}
	policy := m.fleet.options.Settings.Logins(m.registration.ID())
	policy.Limiter = m.fleet.logins
	access, err := openAccess(m.registration, policy, m.fleet.options.Clients)
	if err != nil {
		m.report(Health{State: Refused, Message: err.Error()})
		return
	}
	defer access.close()

	delay := firstRetryDelay
	for failures := 1; ; failures++ {
		wasConnected, err := m.connect(ctx, access, resync)
		if ctx.Err() != nil {
			return
		}
		if wasConnected {
			failures, delay = 0, firstRetryDelay
		}
		refusal, refused := errors.AsType[*refusalError](err)
		switch {
		case refused:
			refusal.State = Refused
			m.report(Health(*refusal))
			delay = refusedRetryDelay
		case errors.Is(err, cluster.ErrReplaced):
			continue
		case wasConnected || failures >= maxProbeFailures || errors.As(err, new(*login.CommandError)) || m.fleet.options.Clients.Impatient:
			m.report(Health{State: Unreachable, Message: describeFailure(err)})
		}
		if !cache.Sleep(ctx, delay) {
			return
		}
		delay = min(2*delay, maxRetryDelay)
	}
}

func (m *member) report(health Health) {
	health.Message = parse.EventNote(health.Message)
	m.fleet.update(m.name, func(c *Cluster) { c.setHealth(health) })
}

// describeFailure puts the error itself in brackets. It leaves the URL out, which can hold a password.
func describeFailure(err error) string {
	if apierrors.IsUnauthorized(err) {
		return "it does not accept the credentials in its cluster Secret; renew them"
	}
	if failed, ok := errors.AsType[*login.CommandError](err); ok {
		return failed.Error()
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Sprintf("Berth cannot reach it (%v); check that it runs, and its cluster Secret", err)
}
