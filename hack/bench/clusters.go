package main

import (
	"errors"
	"time"

	"github.com/berth-dev/berth/test/testcluster"
)

const clusterCount = 10

// manyClusters is fanOut with the namespaces spread over ten other clusters. Then it freezes one of them.
func manyClusters(env *environment) error {
	return env.withSpokes(clusterCount, func(spokes []*spoke) (err error) {
		for _, s := range spokes {
			s.targets, err = s.createTargets("target", env.namespaces/clusterCount)
			if err != nil {
				return err
			}
		}
		// An API server is slow at its first Secrets, which no subject should pay for.
		warmUp := env.floorOn(spokes, (*controlPlane).markedFloorSubject)
		if err := warmUp.run(warmUp.fanOutAndRotate); err != nil {
			return err
		}
		for range env.runs {
			if err := env.fanOutToClusters(spokes); err != nil {
				return err
			}
		}
		return env.freezeOne(spokes)
	})
}

// fanOutToClusters runs each subject once. The memory for a cluster comes from a further Berth that serves only one.
func (env *environment) fanOutToClusters(spokes []*spoke) error {
	all, one := env.berthOn(spokes...), env.berthOn(spokes[0])
	for _, m := range []*measurement{
		env.floorOn(spokes, (*controlPlane).floorSubject), env.floorOn(spokes, (*controlPlane).markedFloorSubject), all,
	} {
		m.figure = prefixed("ten clusters: ")
		if err := m.run(m.fanOutAndRotate, m.restart); err != nil {
			return err
		}
	}
	if err := one.run(one.fanOutAndRotate, one.restart); err != nil {
		return err
	}
	all.record("peak memory with only one, MiB", one.peakMemory)
	all.record("memory for each further cluster, MiB", (all.peakMemory-one.peakMemory)/float64(len(spokes)-1))
	return nil
}

func (env *environment) freezeOne(spokes []*spoke) error {
	frozen, others := spokes[0], spokes[1:]
	proxy, err := env.registerBehindProxy(frozen)
	if err != nil {
		return err
	}
	for range env.runs {
		m := env.berthOn(spokes...)
		if err := m.run(m.fanOutAndRotate, func() error { return m.rotateBesideFrozen(proxy, frozen, others) }); err != nil {
			return err
		}
	}
	return nil
}

// rotateBesideFrozen times three rotations on the other clusters: before a freeze, at its start,
// when Berth's writes hang, and once Berth has disconnected.
func (m *measurement) rotateBesideFrozen(proxy *testcluster.Proxy, frozen *spoke, others []*spoke) error {
	rotate := func() (time.Duration, error) { return m.serving(others...).timeRotation(m.source, m.targets) }

	noneFrozen, err := rotate()
	_, settleErr := m.newWrites()
	if err := errors.Join(err, settleErr); err != nil {
		return err
	}

	proxy.Freeze()
	defer proxy.Up()
	justFrozen, err := rotate()
	if err != nil {
		return err
	}
	if err := m.awaitConnected(m.running, len(others)); err != nil {
		return err
	}
	disconnected, err := rotate()
	if err != nil {
		return err
	}

	caughtUp, err := m.serving(frozen).timeUntilCopies(m.source, m.targets, func() error {
		proxy.Up()
		return nil
	})
	if err != nil {
		return err
	}
	m.figure = prefixed("nine of ten clusters: ")
	m.record("rotation with none frozen, s", noneFrozen.Seconds())
	m.record("rotation as one freezes, s", justFrozen.Seconds())
	m.record("rotation as one freezes, times that with none", justFrozen.Seconds()/noneFrozen.Seconds())
	m.record("rotation once it is disconnected, s", disconnected.Seconds())
	m.record("rotation once it is disconnected, times that with none", disconnected.Seconds()/noneFrozen.Seconds())
	m.record("the tenth catches up after the thaw, s", caughtUp.Seconds())
	return nil
}
