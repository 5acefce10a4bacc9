package view

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/workloads"
)

// ReadFor reads what a Plan has asked for beside a Confirmation, and puts that into its Input.
func (v *View) ReadFor(ctx context.Context, in *plan.Input, step plan.Plan) error {
	ctx, cancel := context.WithTimeout(ctx, v.policy.RequestTimeout())
	defer cancel()
	d, err := v.DestinationOf(in)
	if err != nil {
		return err
	}
	var workloadsErr error
	if step.NeedsRunning {
		in.Running, workloadsErr = v.readRunning(ctx, d, in)
	}
	if step.NeedsStalled {
		in.Stalled, workloadsErr = workloads.ReadStalled(ctx, d.Client, in.Name)
	}
	var contentsErr error
	if step.Inspect != nil {
		var contents plan.Contents
		if contents, contentsErr = d.Contents(ctx, in.Name, *step.Inspect); contentsErr == nil {
			in.Inspected = &contents
		}
	}
	return errors.Join(workloadsErr, contentsErr, unabridge(ctx, d, in, step.MetadataOnly))
}

// readRunning finds the Pods that a sleep deletes. They must be on the cluster where Berth owns the namespace.
func (v *View) readRunning(ctx context.Context, d *cluster.Connection, in *plan.Input) (*plan.Running, error) {
	running, err := workloads.ReadRunning(ctx, d.Client, in.Name)
	if err != nil {
		return nil, err
	}
	if err := v.VerifyCluster(ctx, in); err != nil {
		return nil, err
	}
	return running, nil
}

func unabridge(ctx context.Context, d *cluster.Connection, in *plan.Input, keys []seed.Key) error {
	for _, abridged := range in.Objects {
		if !slices.Contains(keys, abridged.Key()) {
			continue
		}
		object, err := d.ReadWhole(ctx, abridged)
		if err != nil {
			return err
		}
		in.Objects = slices.DeleteFunc(slices.Clone(in.Objects), func(o *seed.Object) bool { return o == abridged })
		if object != nil {
			in.Objects = append(in.Objects, object)
		}
	}
	return nil
}

// Forecast is every step that the controller would take from an Input, and the Input after them.
func (v *View) Forecast(ctx context.Context, in *plan.Input) (steps plan.Plan, after plan.Input, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in Berth keeps it from planning namespace %s; please report it: %v", in.Name, cause)
		}
	}()
	listContents := func(query plan.ContentsQuery) (contents plan.Contents) {
		var d *cluster.Connection
		if err == nil {
			d, err = v.DestinationOf(in)
		}
		if err == nil {
			contents, err = d.Contents(ctx, in.Name, query)
		}
		return contents
	}
	warnings, err := v.ReviewForReport(ctx, in)
	if err != nil {
		return steps, *in, err
	}
	steps, after = plan.Forecast(*in, listContents)
	if err == nil && steps.NeedsReads() {
		completed := *in
		err = v.ReadFor(ctx, &completed, steps)
		steps, after = plan.Forecast(completed, listContents)
	}
	steps.Warnings = append(steps.Warnings, warnings...)
	return steps, after, err
}
