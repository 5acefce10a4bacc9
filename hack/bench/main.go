// Command bench measures the built binary on a real control plane, beside a bare
// client that writes the same Secrets. docs/performance.md gives the method. It reads
// memory from /proc, and so needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

type options struct {
	runs, namespaces int
	peer             string
	// flags are added to those of `berth run`.
	flags []string
}

// Each scenario gets a hub of its own.
var scenarios = map[string]func(*environment) error{
	"fanout": fanOut, "scale": scale, "teardown": teardown, "failover": failover,
	"large": largeSecrets, "rules": manyRules, "applications": largeApplications, "tenants": tenants, "hang": hangingWebhook,
	"clusters": manyClusters, "distant": distantCluster, "template": templateFanOut, "sleep": sleepAndWake,
	"emptied": emptiedSet, "busy": busyApplications,
}

func main() {
	var o options
	flag.IntVar(&o.runs, "runs", 5, "runs to take the median of")
	flag.IntVar(&o.namespaces, "namespaces", 1000, "target namespaces; every other size follows from this one")
	flag.StringVar(&o.peer, "peer", "", "a kubernetes-replicator binary to run on the same load")
	only := flag.String("only", "fanout,template,failover,teardown,emptied,large,rules,applications,busy,tenants,hang,scale,clusters,distant,sleep", "scenarios to run")
	flags := flag.String("berth-flags", "", "further flags for berth run")
	flag.Parse()
	o.flags = strings.Fields(*flags)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o, strings.Split(*only, ","))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, names []string) error {
	if o.runs < 1 || o.namespaces < 10 {
		return errors.New("use at least -runs=1 and -namespaces=10")
	}
	for _, name := range names {
		if scenarios[name] == nil {
			return fmt.Errorf("there is no scenario %q; use %s", name, strings.Join(slices.Sorted(maps.Keys(scenarios)), ", "))
		}
	}
	var results table
	defer results.print(os.Stdout)
	for _, name := range names {
		progress(name + ": starting a control plane")
		env, err := newEnvironment(ctx, o, &results)
		if err != nil {
			return err
		}
		if err := errors.Join(scenarios[name](env), env.Stop()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func progress(step string) { fmt.Fprintln(os.Stderr, "bench:", step) }
