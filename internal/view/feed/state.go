package feed

// State says how far a Feed can be trusted.
type State struct {
	// Listed is false until the first list has succeeded.
	Listed bool
	// Err is why the objects cannot be read. Those that were listed stay.
	Err error
}

// Answered reports whether the first attempt to read is over, in success or in failure.
func (s State) Answered() bool { return s.Listed || s.Err != nil }

// CombineStates is the state of several feeds taken as one. It has the first of their errors.
func CombineStates(states ...State) State {
	combined := State{Listed: true}
	for _, state := range states {
		combined.Listed = combined.Listed && state.Listed
		if combined.Err == nil {
			combined.Err = state.Err
		}
	}
	return combined
}

// State says how far the Feed can be trusted.
func (f *Feed[O, T]) State() State {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.state
}

// setState is called only by the goroutine that runs the Feed, or when none does.
func (f *Feed[O, T]) setState(next State) {
	f.mu.Lock()
	before := f.state
	f.state = next
	f.mu.Unlock()

	changed := before.Listed != next.Listed || (before.Err == nil) != (next.Err == nil)
	if changed && f.handlers.StateChanged != nil {
		f.handlers.StateChanged()
	}
}
