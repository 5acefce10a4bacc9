package run

import (
	"runtime/debug"
	"strings"
	"testing"

	"github.com/berth-dev/berth/internal/kube"
)

func TestRunLeavesHeadroomBelowTheContainersMemoryLimit(t *testing.T) {
	// This stands for the limit with which the runtime started.
	const unchanged = 3 << 30
	for name, test := range map[string]struct {
		container, goMemLimit string
		want                  int64
		refused               bool
	}{
		"the shipped limit":         {container: "268435456", want: 241591911},
		"a raised limit":            {container: "10000000000", want: 9000000000},
		"outside a Pod":             {want: unchanged},
		"no limit":                  {container: "0", want: unchanged},
		"the user's GOMEMLIMIT":     {container: "268435456", goMemLimit: "3GiB", want: unchanged},
		"GOMEMLIMIT turned off":     {container: "268435456", goMemLimit: "off", want: unchanged},
		"a quantity with a unit":    {container: "256Mi", want: unchanged, refused: true},
		"a negative count of bytes": {container: "-1", want: unchanged, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CONTAINER_MEMORY_LIMIT", test.container)
			t.Setenv("GOMEMLIMIT", test.goMemLimit)
			before := debug.SetMemoryLimit(unchanged)
			t.Cleanup(func() { debug.SetMemoryLimit(before) })

			// The bad flag ends the command before it looks for a cluster.
			cmd := NewCommand(&kube.Options{})
			cmd.SetArgs([]string{"--workers=0"})
			err := cmd.ExecuteContext(t.Context())

			mention := "--workers"
			if test.refused {
				mention = "CONTAINER_MEMORY_LIMIT"
			}
			if err == nil || !strings.Contains(err.Error(), mention) {
				t.Errorf("got the error %v, want one about %s", err, mention)
			}
			if got := debug.SetMemoryLimit(-1); got != test.want {
				t.Errorf("Go's memory limit is %d, want %d", got, test.want)
			}
		})
	}
}
