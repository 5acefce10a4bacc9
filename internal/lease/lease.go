// Package lease is the lock for leader election, with a fence. Election alone
// tells a leader too late that it has been replaced, as after a long pause.
package lease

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
	// Name is that of the Lease in Berth's namespace.
	Name = "berth"
	// Duration is how long a standby waits after the last renewal that it saw.
	Duration = 15 * time.Second
	// RenewDeadline is how long a leader writes after its last renewal began.
	RenewDeadline = 10 * time.Second
	// RetryPeriod has a standby take a released Lease within 2.2 s, jitter included.
	RetryPeriod = time.Second
)

var errLapsed = errors.New("this replica's lease has lapsed")

// Lock is a Lease that knows until when it is held.
type Lock struct {
	resourcelock.Interface
	heldUntil atomic.Pointer[time.Time]
}

// New makes a Lock with its own client.
func New(config *rest.Config, namespace string) (*Lock, error) {
	config = rest.CopyConfig(config)
	// One request that hangs must leave time for another.
	config.Timeout = RenewDeadline / 2
	leases, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	return &Lock{Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: Name}, Client: leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
	}}, nil
}

// Create takes a Lease that does not exist yet.
func (l *Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update takes, renews or releases the Lease.
func (l *Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *Lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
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

// Fence returns a config whose clients can write only while the Lease is held.
func (l *Lock) Fence(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fence{lock: l, next: next} })
	return config
}

type fence struct {
	lock *Lock
	next http.RoundTripper
}

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if until := f.lock.heldUntil.Load(); request.Method != http.MethodGet && (until == nil || time.Now().After(*until)) {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, errLapsed
	}
	return f.next.RoundTrip(request)
}
