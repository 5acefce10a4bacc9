package cache

import "reflect"

// Latest is the state after a change, or the last one before a deletion.
func Latest[T any](before, after *T) *T {
	if after != nil {
		return after
	}
	return before
}

// UnlessEqual makes a Changed handler that skips the writes which leave the trimmed value as it was.
func UnlessEqual[T any](changed func(latest *T)) func(before, after *T) {
	return func(before, after *T) {
		if !reflect.DeepEqual(before, after) {
			changed(Latest(before, after))
		}
	}
}
