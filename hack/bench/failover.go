package main

import (
	"errors"

	"github.com/berth-dev/berth/test/testcluster"
)

// failover times SIGTERM to the leader until the standby has written a copy.
func failover(l *lab) error {
	targets, err := l.targets("target", l.namespaces)
	if err != nil {
		return err
	}
	leader, err := l.startBerth("--leader-elect")
	if err != nil {
		return err
	}
	defer func() { leader.Kill() }()
	source := sharedSecret(secretName)
	source.Annotations = map[string]string{"berth.dev/namespace-selector": targetLabel}
	if _, err := l.untilCopies(source, len(targets), func() error { return l.admin.Create(l.ctx, source) }); err != nil {
		return err
	}
	for range l.runs {
		standby, err := l.startBerth("--leader-elect")
		if err != nil {
			return err
		}
		old := leader
		leader, source.Data = standby, payload(2*kibibyte)
		_, quietErr := l.writes(testcluster.BerthUser)
		// The rotation comes once the old leader has exited, so only the standby can serve it.
		took, err := l.untilCopies(source, 1, func() error { return errors.Join(old.Stop(), l.updateSource(source)) })
		if err := errors.Join(quietErr, err); err != nil {
			old.Kill()
			return err
		}
		l.results.add("SIGTERM to the standby's first write, s", "Berth", took.Seconds())
	}
	return nil
}
