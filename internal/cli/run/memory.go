package run

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
)

// containerMemoryLimit is the variable in which the Deployment passes the container's limit, in bytes.
const containerMemoryLimit = "CONTAINER_MEMORY_LIMIT"

// setMemoryLimit gives the garbage collector 90% of the container's limit. The rest is for memory
// that Go does not count, and for overshoot, since Go's limit is soft. GOMEMLIMIT takes precedence.
func setMemoryLimit() error {
	value := os.Getenv(containerMemoryLimit)
	if value == "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	limit, err := strconv.ParseInt(value, 10, 64)
	if err != nil || limit < 0 {
		return fmt.Errorf("%s is %q; use a number of bytes, or unset it", containerMemoryLimit, value)
	}
	// Kubernetes takes a limit of 0 to mean none.
	if limit > 0 {
		debug.SetMemoryLimit(limit - limit/10)
	}
	return nil
}

// setGCPercent has the heap grow by half between two collections, and not double. The heap is
// small, so that costs little CPU. GOGC takes precedence.
func setGCPercent() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}
