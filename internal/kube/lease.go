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

const (
	// LeaseName is that of the Lease in Berth's namespace.
	LeaseName = "berth"
	// LeaseDuration is how long a standby waits after the last renewal that it saw.
	LeaseDuration = 15 * time.Second
	// RenewDeadline is how long a leader writes after its last renewal began.
	RenewDeadline = 10 * time.Second
	// RetryPeriod has a standby take a released Lease within 2.2 s, jitter included.
	RetryPeriod = time.Second
)

var errLeaseExpired = errors.New("this replica's lease has lapsed")

// LeaseLock is a Lease that knows until when it is held.
type LeaseLock struct {
	resourcelock.Interface
	heldUntil atomic.Pointer[time.Time]
}

// NewLeaseLock makes a Lock with its own client.
func NewLeaseLock(config *rest.Config, namespace string) (*LeaseLock, error) {
	config = rest.CopyConfig(config)
	// One request that hangs must leave time for another.
	config.Timeout = RenewDeadline / 2
	leases, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	return &LeaseLock{Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: LeaseName}, Client: leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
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

func (l *LeaseLock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	if record.HolderIdentity != l.Identity() {
		l.heldUntil.Store(nil)
		return send(ctx, record)
	}
	until := time.Now().Add(RenewDeadline)
	err := send(ctx, record)
	if err == nil {
		l.heldUntil.Store(&until)
	}
	return err
}

// GuardWrites returns a config whose clients can write only while the Lease is held.
func (l *LeaseLock) GuardWrites(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return writeGuard{lock: l, next: next} })
	return config
}

type writeGuard struct {
	lock *LeaseLock
	next http.RoundTripper
}

func (f writeGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	if until := f.lock.heldUntil.Load(); request.Method != http.MethodGet && (until == nil || time.Now().After(*until)) {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, errLeaseExpired
	}
	return f.next.RoundTrip(request)
}
