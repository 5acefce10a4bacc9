package main

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/test/testcluster"
)

// manyRules measures start-up, the commands and one rotation, at two numbers of SecretSyncs. Each has a source of its own and one target.
func manyRules(env *environment) error {
	targets, err := env.createTargets("target", env.namespaces/5)
	if err != nil {
		return err
	}
	var sources []*corev1.Secret
	for _, count := range []int{max(env.namespaces*3/100, 1), env.namespaces * 3 / 10} {
		for i := len(sources); i < count; i++ {
			source, err := env.createRule(fmt.Sprint("rule-", i), targets[i%len(targets)].Name)
			if err != nil {
				return err
			}
			sources = append(sources, source)
		}
		// The first run writes the copies, and is not recorded.
		m := &measurement{environment: env, subject: env.berthSubject()}
		for range env.runs + 1 {
			if err := m.run(func() error { return m.startAndRotateOne(sources[0]) }); err != nil {
				return err
			}
			m = &measurement{environment: env, subject: env.berthSubject(), figure: prefixed(fmt.Sprint(count, " rules: "))}
		}
	}
	return nil
}

func (m *measurement) startAndRotateOne(source *corev1.Secret) error {
	m.record("until ready, s", m.running.startUp.Seconds())
	slowest, _, commandErr := m.runCommands("target-0")
	m.record("slowest command, s", slowest.Seconds())

	passes := func() (float64, error) {
		return m.running.metric("controller_runtime_reconcile_total", `controller="seeding"`)
	}
	before, beforeErr := passes()
	_, rotateErr := m.timeRotation(source, 1)
	_, settleErr := m.newWrites()
	after, afterErr := passes()
	m.record("passes for a rotation with one target", after-before)

	// The audit log has a watch once it has ended.
	startedAt := m.running.startedAt
	stopErr := m.stopSubject()
	time.Sleep(time.Second)
	requests, auditErr := m.Audit()
	watches := 0
	for _, r := range requests {
		if r.User == testcluster.BerthUser && r.Verb == "watch" && r.Resource == "secrets" && r.Time.After(startedAt) {
			watches++
		}
	}
	m.record("watches on Secrets", float64(watches))
	return errors.Join(commandErr, beforeErr, rotateErr, settleErr, afterErr, stopErr, auditErr)
}
