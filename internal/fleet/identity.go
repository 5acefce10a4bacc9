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

// waitForOlderRegistrations waits briefly for the first answer of each older registration, since the oldest gets a cluster that several lead to.
func (m *member) waitForOlderRegistrations(ctx context.Context) {
	isOlderAndSilent := func(c *Cluster) bool {
		return c.State == Connecting && c.UID == "" && c.Registration.CompareAge(m.registration.Cluster) < 0
	}
	// After the timeout, this registration goes ahead.
	_ = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, probeTimeout, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(m.fleet.Sorted(), isOlderAndSilent), nil
	})
}

// takeCluster makes the member the one writer of the cluster with a UID, or returns why it is not.
func (m *member) takeCluster(ctx context.Context, uid types.UID) (err error) {
	f := m.fleet
	if f.Get(m.name).ServedUID != uid {
		m.waitForOlderRegistrations(ctx)
	}
	f.update(m.name, func(c *Cluster) {
		c.UID = uid
		if err = f.whyTaken(c); err != nil {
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

// whyTaken is a refusalError if the UID that a registration reports belongs to another. Whoever had it first keeps it, also during an outage.
func (f *Fleet) whyTaken(asker *Cluster) error {
	if asker.UID == f.hubUID() {
		return &refusalError{
			DuplicateOf: v1alpha1.InCluster,
			Message:     "it has the same UID as the cluster that Berth runs in; if it is that cluster, add its server to --local-servers",
		}
	}
	var reserved error
	for _, c := range f.Sorted() {
		switch name := c.ID().String(); {
		case c.ID() == asker.ID() || c.ServedUID != asker.UID:
		case c.State != Gone && c.UID == asker.UID:
			return &refusalError{DuplicateOf: name, Message: fmt.Sprintf(
				"it has the same UID as cluster %s, which Berth already serves; deploy through that registration", name)}
		// A cluster Secret that is being recreated must not lose its cluster, and with it every claim.
		case asker.ServedUID != asker.UID && (c.State == Gone || c.UID == "") && time.Since(c.Since) < f.options.Settings.Settle:
			reserved = &refusalError{DuplicateOf: name, Message: fmt.Sprintf(
				"it has the same UID as cluster %s, whose registration has --settle to come back; wait for that to end", name)}
		}
	}
	return reserved
}
