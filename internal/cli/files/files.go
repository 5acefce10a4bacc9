package files

import "github.com/berth-dev/berth/internal/cli/inspect"

// Summary says which of the objects in the files a plan takes as applied, and which have no bearing on it.
type Summary struct {
	Applied []inspect.Object `json:"applied"`
	Ignored []inspect.Object `json:"ignored"`
	// Unchecked are those of either that the API server could not try, as when the user may not write them.
	Unchecked []inspect.Object `json:"unchecked"`
}
