package main

import (
	"errors"

	"github.com/berth-dev/berth/test/testcluster"
)

// failover times SIGTERM to the leader until the standby has written a copy.
func failover(env *environment) error {
	targets, err := env.createTargets("target", env.namespaces)
	if err != nil {
		return err
	}
	leader, err := env.startBerth("--leader-elect")
	if err != nil {
		return err
	}
	defer func() { leader.Kill() }()
	source := sharedSecret(secretName)
	source.Annotations = map[string]string{"berth.dev/namespace-selector": targetLabel}
	if _, err := env.timeUntilCopies(source, len(targets), func() error { return env.admin.Create(env.ctx, source) }); err != nil {
		return err
	}
	for range env.runs {
		standby, err := env.startBerth("--leader-elect")
		if err != nil {
			return err
		}
		oldLeader := leader
		leader = standby
		source.Data = payload(2 * kibibyte)
		_, settleErr := env.settledWrites(testcluster.BerthUser)
		// The rotation comes once the old leader has exited, so only the standby can serve it.
		took, err := env.timeUntilCopies(source, 1, func() error { return errors.Join(oldLeader.Stop(), env.updateSource(source)) })
		if err := errors.Join(settleErr, err); err != nil {
			oldLeader.Kill()
			return err
		}
		env.results.add("SIGTERM to the standby's first write, s", "Berth", took.Seconds())
	}
	return nil
}
