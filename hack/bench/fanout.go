package main

// fanOut measures one Secret's way to every namespace.
func fanOut(l *lab) error {
	targets, err := l.targets("target", l.namespaces)
	if err != nil {
		return err
	}
	for range l.runs {
		t := &trial{lab: l, subject: l.berthSubject(), targets: len(targets)}
		if err := t.run(t.spread, t.arrivals, t.restart); err != nil {
			return err
		}
		l.results.add("peak memory with no unrelated Secrets, MiB", t.name, t.peak)
	}
	if err := l.clutter(targets); err != nil {
		return err
	}
	subjects := []subject{l.floorSubject(targets), l.berthSubject()}
	if l.peer != "" {
		subjects = append(subjects, l.peerSubject())
	}
	for range l.runs {
		for _, s := range subjects {
			t := &trial{lab: l, subject: s, targets: len(targets), figure: func(name string) string { return name }}
			if err := t.run(t.spread, t.arrivals, t.restart); err != nil {
				return err
			}
		}
	}
	return nil
}
