// Package kit is what the tests of the built binary share: a real control plane
// with Berth installed, the controller under its own role, and typed fixtures.
//
// With -remote each cluster is a hub, whose controller serves a second control plane through an
// Argo CD cluster Secret. That one is then the destination: the fixtures aim Applications and rules
// at it, and look there for namespaces and copies, so that the same test covers both cases.
package kit

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth-dev/berth/test/testcluster"
)

var (
	binary string
	// atExit stops the clusters and shared controllers.
	atExit struct {
		sync.Mutex
		stops []func() error
	}
)

// Main is a package's TestMain. Unless BERTH_BINARY names a binary it builds one, with the race
// detector if the tests have it.
func Main(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Binary is the path of the berth that Main has built.
func Binary() string { return binary }

func run(m *testing.M) error {
	log.SetLogger(logr.Discard())
	// The tests mostly wait, so by default more run at once than there are cores.
	if err := flag.Set("test.parallel", "24"); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "berth-binary-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var flags []string
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	if binary, err = testcluster.BuildBerth(context.Background(), dir, flags...); err != nil {
		return err
	}
	if m.Run() != 0 {
		err = errors.New("tests failed")
	}
	for _, stop := range slices.Backward(atExit.stops) {
		err = errors.Join(err, stop())
	}
	return err
}

func onExit(stop func() error) {
	atExit.Lock()
	defer atExit.Unlock()
	atExit.stops = append(atExit.stops, stop)
}
