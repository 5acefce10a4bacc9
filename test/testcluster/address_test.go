package testcluster

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// The test packages run side by side, each in a process of its own. This test starts itself as the second one.
func TestAnAddressIsNotHandedToAnotherProcessBeforeItsServerListens(t *testing.T) {
	// With this many each, two processes that knew nothing of each other would share about 18.
	const count = 600
	addresses := make([]string, count)
	for i := range addresses {
		var err error
		addresses[i], err = FreeAddress()
		must(t, err)
	}
	if os.Getenv("BERTH_TEST_PRINT_ADDRESSES") != "" {
		fmt.Println(strings.Join(addresses, "\n"))
		return
	}
	// A reservation must outlive a garbage collection.
	runtime.GC()

	second := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	second.Env = []string{"BERTH_TEST_PRINT_ADDRESSES=true"}
	output, err := second.Output()
	must(t, err)
	if got := strings.Count(string(output), loopback); got != count {
		t.Fatalf("the second process printed %d addresses, want %d", got, count)
	}
	for address := range strings.FieldsSeq(string(output)) {
		if slices.Contains(addresses, address) {
			t.Errorf("both processes were given %s", address)
		}
	}

	listener, err := net.Listen("tcp", addresses[0])
	must(t, err)
	must(t, listener.Close())
}
