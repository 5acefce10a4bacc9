package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/sleep"
	"github.com/berth-dev/berth/internal/sleep/workloads"
)

// Berth's own role has no right to watch for the waker. It looks this often, on a cluster where a namespace may sleep.
const wakerInterval = 10 * time.Second

// wakerFollower finds out whether the waker is installed, and follows the EndpointSlices while it is.
type wakerFollower struct {
	conn *Connection
	// lookNow is notified when a namespace starts to count its idle time.
	lookNow             cache.Signal
	hasLooked, answered atomic.Bool
	installed           atomic.Pointer[installedWaker]
	// lastPort counts up from a random start, so that a port which has come free is the last to be used again.
	lastPort atomic.Int64
}

type installedWaker struct {
	namespace string
	binding   types.UID
	slices    workloads.Slices
	stop      func()
}

func newWakerFollower(conn *Connection) *wakerFollower {
	f := &wakerFollower{conn: conn, lookNow: cache.NewSignal()}
	f.lastPort.Store(rand.Int64N(sleep.LastWakerPort))
	return f
}

// Run is part of cache.Runner.
func (f *wakerFollower) Run(ctx context.Context, _ time.Duration) {
	isDue, tick := true, time.Tick(wakerInterval)
	for {
		if isDue || f.installed.Load() != nil || slices.ContainsFunc(f.conn.Namespaces.All(), (*plan.Namespace).MaySleep) {
			isDue = f.look(ctx) != nil
		}
		if !f.hasLooked.Swap(true) {
			f.conn.listener.StateChanged()
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		case <-f.lookNow:
		}
	}
}

// look reads the waker's ClusterRoleBinding, which only an administrator can have made, and which says where the waker runs.
func (f *wakerFollower) look(ctx context.Context) error {
	if f.conn.NothingSleeps {
		return nil
	}
	reading, cancel := context.WithTimeout(ctx, wakerInterval)
	defer cancel()
	var found rbacv1.ClusterRoleBindingList
	if err := f.conn.Client.List(reading, &found, client.MatchingFields{metav1.ObjectNameField: v1alpha1.Waker}); err != nil {
		if apierrors.IsForbidden(err) {
			return nil // A command's user need not have that right.
		}
		return err
	}
	before, after := f.installed.Load(), (*installedWaker)(nil)
	if len(found.Items) == 1 && len(found.Items[0].Subjects) > 0 {
		after = &installedWaker{namespace: found.Items[0].Subjects[0].Namespace, binding: found.Items[0].UID}
	}
	if before == nil && after == nil || before != nil && after != nil && before.binding == after.binding {
		return nil
	}
	if before != nil {
		before.stop()
	}
	if after != nil {
		after.slices = workloads.NewSlices(f.conn.Client, func(a, b *sleep.Slice) { f.sliceChanged(after, a, b) }, f.wakerChanged)
		after.stop = f.conn.group.RunUntilStopped(ctx, after.slices)
	}
	f.installed.Store(after)
	f.wakerChanged()
	return nil
}

func (f *wakerFollower) sliceChanged(waker *installedWaker, before, after *sleep.Slice) {
	s := cache.Latest(before, after)
	isSameToSleep := before != nil && after != nil && !s.LeadsToWaker && (len(before.Ready) > 0) == (len(after.Ready) > 0)
	switch {
	case !waker.slices.State().Listed:
	case s.Namespace == waker.namespace && s.Service == v1alpha1.Waker:
		f.wakerChanged()
	case s.LeadsToWaker || !isSameToSleep && f.conn.Namespaces.Get(s.Namespace).MaySleep():
		f.conn.listener.SleepChanged(s.Namespace)
	}
}

// wakerChanged is for the namespaces that have a slice, or may need one.
func (f *wakerFollower) wakerChanged() {
	for _, ns := range f.conn.Namespaces.All() {
		if ns.MaySleep() || slices.ContainsFunc(f.conn.SlicesIn(ns.Name), func(s *sleep.Slice) bool { return s.LeadsToWaker }) {
			f.conn.listener.SleepChanged(ns.Name)
		}
	}
	f.conn.listener.StateChanged()
}

// hasAnswered reports whether the first attempt to read is over. A waker that comes later does not undo that.
func (f *wakerFollower) hasAnswered() bool {
	if waker := f.installed.Load(); f.hasLooked.Load() && (waker == nil || waker.slices.State().Answered()) {
		f.answered.Store(true)
	}
	return f.answered.Load()
}

// Waker is nil if none is installed.
func (conn *Connection) Waker() *sleep.Waker {
	installed := conn.waker.installed.Load()
	if installed == nil {
		return nil
	}
	state := installed.slices.State()
	waker := &sleep.Waker{Namespace: installed.namespace, Binding: installed.binding, IsRead: state.Listed, Ready: map[discoveryv1.AddressType][]sleep.Endpoint{}}
	if state.Err != nil {
		waker.Failure = state.Err.Error()
	}
	for _, s := range installed.slices.In(installed.namespace) {
		if s.ListsPods && s.Service == v1alpha1.Waker {
			ready := slices.Concat(waker.Ready[s.Family], s.Ready)
			slices.SortFunc(ready, func(a, b sleep.Endpoint) int { return cmp.Compare(a.Address, b.Address) })
			waker.Ready[s.Family] = slices.Compact(ready)
		}
	}
	return waker
}

// SlicesIn are the EndpointSlices of a namespace, if the waker is installed.
func (conn *Connection) SlicesIn(namespace string) []*sleep.Slice {
	installed := conn.waker.installed.Load()
	if installed == nil {
		return nil
	}
	found := installed.slices.In(namespace)
	for i, s := range found {
		if s.LeadsToWaker && slices.ContainsFunc(s.Ports, func(port sleep.Port) bool { return len(installed.slices.OnPort(port.Number)) > 1 }) {
			found[i] = new(*s)
			found[i].SharesPort = true
		}
	}
	return found
}

var errNoFreePort = fmt.Errorf("the waker's ports from %d to %d are all in use", sleep.FirstWakerPort, sleep.LastWakerPort)

// WriteSlice creates a slice that has no UID, or else updates it. It gives a number to each port that lacks one.
func (conn *Connection) WriteSlice(ctx context.Context, wanted *sleep.Slice, waker *sleep.Waker) (err error) {
	installed, s := conn.waker.installed.Load(), *wanted
	if installed == nil {
		return nil
	}
	s.Ports = slices.Clone(s.Ports)
	for i := range s.Ports {
		if s.Ports[i].Number == 0 {
			s.Ports[i].Number = conn.waker.freePort(installed)
		}
		if s.Ports[i].Number == 0 {
			return errNoFreePort
		}
	}
	object := workloads.NewSlice(&s, waker)
	if s.UID == "" {
		err = conn.Client.Create(ctx, object)
	} else {
		err = conn.Client.Update(ctx, object)
	}
	if err == nil {
		installed.slices.Put(object)
	}
	return err
}

// DeleteSlice shows its result at once.
func (conn *Connection) DeleteSlice(ctx context.Context, s *sleep.Slice) error {
	err := workloads.DeleteSlice(ctx, conn.Client, s)
	if installed := conn.waker.installed.Load(); err == nil && installed != nil {
		installed.slices.Forget(s.Namespace, s.Name, s.ResourceVersion)
	}
	return err
}

// freePort is zero if there is none.
func (f *wakerFollower) freePort(waker *installedWaker) int32 {
	const count = sleep.LastWakerPort - sleep.FirstWakerPort + 1
	for range count {
		if port := int32(sleep.FirstWakerPort + f.lastPort.Add(1)%count); len(waker.slices.OnPort(port)) == 0 {
			return port
		}
	}
	return 0
}
