package kube

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// LeaseName is the name of the leader election Lease in Berth's namespace.
const LeaseName = "berth"

// LeaseTimings are those of leader election.
type LeaseTimings struct {
	// Duration is how long a standby waits after the last renewal that it saw.
	Duration time.Duration
	// RenewDeadline is how long a leader writes after its last renewal began.
	RenewDeadline time.Duration
	RetryPeriod   time.Duration
}

// DefaultLeaseTimings let a standby take a released Lease within 2.2 s, jitter included.
func DefaultLeaseTimings() LeaseTimings {
	return LeaseTimings{Duration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: time.Second}
}

var errLeaseExpired = errors.New("this replica's lease has lapsed")

// LeaseLock wraps client-go's lock and records until when this replica holds the Lease.
// Leader election alone does not stop a leader that was paused from writing after
// another replica has taken over. The write guard of GuardWrites does.
type LeaseLock struct {
	resourcelock.Interface
	RenewDeadline time.Duration
	heldUntil     atomic.Pointer[time.Time]
}

// NewLeaseLock makes a LeaseLock with its own client. Each renewal also puts the result of readError on the Lease.
func NewLeaseLock(config *rest.Config, namespace string, renewDeadline time.Duration, readError func() error) (*LeaseLock, error) {
	config = rest.CopyConfig(config)
	// One request that hangs must leave time for another.
	config.Timeout = renewDeadline / 2
	leases, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	identity := host + "_" + string(uuid.NewUUID())
	return &LeaseLock{RenewDeadline: renewDeadline, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: LeaseName},
		Client:     reportingLeases{LeaseInterface: leases.Leases(namespace), identity: identity, readError: readError},
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}, nil
}

// Create takes a Lease that does not exist yet.
func (l *LeaseLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update takes, renews or releases the Lease.
func (l *LeaseLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

type leaseWriter func(context.Context, resourcelock.LeaderElectionRecord) error

func (l *LeaseLock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send leaseWriter) error {
	if record.HolderIdentity != l.Identity() {
		// This replica is releasing the Lease.
		l.heldUntil.Store(nil)
		return send(ctx, record)
	}
	until := time.Now().Add(l.RenewDeadline)
	err := send(ctx, record)
	if err == nil {
		l.heldUntil.Store(&until)
	}
	return err
}

func (l *LeaseLock) isHeld() bool {
	until := l.heldUntil.Load()
	return until != nil && !time.Now().After(*until)
}

// GuardWrites returns a config whose clients start a write only while the Lease is held.
// This is a write guard and not fencing: a request that is already in flight still lands.
func (l *LeaseLock) GuardWrites(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return writeGuard{lock: l, next: next} })
	return config
}

type writeGuard struct {
	lock *LeaseLock
	next http.RoundTripper
}

func (g writeGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	isWrite := request.Method != http.MethodGet
	if isWrite && !g.lock.isHeld() {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, errLeaseExpired
	}
	return g.next.RoundTrip(request)
}
