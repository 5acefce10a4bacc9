package main

// fanOut measures how long one Secret takes to reach every namespace.
func fanOut(env *environment) error {
	targets, err := env.createTargets("target", env.namespaces)
	if err != nil {
		return err
	}
	for range env.runs {
		m := &measurement{environment: env, subject: env.berthSubject(), targets: len(targets)}
		if err := m.run(m.fanOutAndRotate, m.addNamespaces, m.restart); err != nil {
			return err
		}
		env.results.add("peak memory with no unrelated Secrets, MiB", m.name, m.peakMemory)
	}
	if err := env.createUnrelatedSecrets(targets); err != nil {
		return err
	}
	subjects := append([]subject{env.floorSubject(targets), env.markedFloorSubject(targets)}, env.contenders()...)
	for range env.runs {
		for _, s := range subjects {
			m := &measurement{environment: env, subject: s, targets: len(targets), figure: prefixed("")}
			if err := m.run(m.fanOutAndRotate, m.addNamespaces, m.restart); err != nil {
				return err
			}
		}
	}
	return nil
}
