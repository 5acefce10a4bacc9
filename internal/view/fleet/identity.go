package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// A server can report any UID. So a UID is only ever a reason to refuse a registration, and never one to trust it.

// awaitElders waits briefly for the first answer of each older registration, since the oldest gets a cluster that several lead to.
func (m *member) awaitElders(ctx context.Context) {
	isSilentElder := func(c *Cluster) bool {
		return c.State == Connecting && c.UID == "" && c.Registration.CompareAge(m.registration.Cluster) < 0
	}
	// After the timeout, this registration goes ahead.
	_ = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, probeTimeout, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(m.fleet.Sorted(), isSilentElder), nil
	})
}

// takeCluster makes the member the one writer of the cluster with a UID, or returns why it is not.
func (m *member) takeCluster(ctx context.Context, uid types.UID) (err error) {
	f := m.fleet
	if f.Get(m.name).ServedUID != uid {
		m.awaitElders(ctx)
	}
	f.update(m.name, func(c *Cluster) {
		c.UID = uid
		if holder := f.holderOf(uid, m.name); holder != "" {
			err = newDuplicateError(holder)
			// A registration that comes back must not count as the holder of what has passed to another meanwhile.
			if c.ServedUID == uid {
				c.ServedUID = ""
			}
			return
		}
		c.Replaced = c.Replaced || c.ServedUID != "" && c.ServedUID != uid
		c.ServedUID = uid
	})
	return err
}

// holderOf names the cluster, other than the one that asks, which has a UID. Whoever had it first keeps it, also during an outage.
func (f *Fleet) holderOf(uid types.UID, asker string) string {
	if uid == f.hubUID() {
		return v1alpha1.InCluster
	}
	for name, c := range f.All() {
		if name != asker && c.State != Gone && c.UID == uid && c.ServedUID == uid {
			return name
		}
	}
	return ""
}

func newDuplicateError(holder string) error {
	message := fmt.Sprintf("it has the same UID as cluster %s, which Berth already serves; deploy through that registration", holder)
	if holder == v1alpha1.InCluster {
		message = "it has the same UID as the cluster that Berth runs in; if it is that cluster, add its server to --local-servers"
	}
	return &refusalError{Message: message, DuplicateOf: holder}
}
