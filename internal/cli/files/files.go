package files

import "github.com/berth-dev/berth/internal/cli/inspect"

// Summary says which of the objects in the files a plan takes as applied, and which have no bearing on it.
type Summary struct {
	Applied []inspect.Object `json:"applied"`
	Ignored []inspect.Object `json:"ignored"`
}
