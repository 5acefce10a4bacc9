package view

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/sleep"
	"github.com/berth-dev/berth/internal/sleep/workloads"
)

// Forecast is every step that the controllers would take from a State, and the State after them.
func (v *View) Forecast(ctx context.Context, state *forecast.State) (steps forecast.Plan, after forecast.State, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in Berth keeps it from planning namespace %s; please report it: %v", state.Name, cause)
		}
	}()
	in := &state.Input.Input
	warnings, err := v.ReviewForReport(ctx, in)
	if err != nil {
		return steps, *state, err
	}
	read := func(request func(*cluster.Connection) error) {
		var connection *cluster.Connection
		if err == nil {
			connection, err = v.ConnectionOf(in)
		}
		if err == nil {
			err = request(connection)
		}
	}
	list := func(query lifecycle.ContentsQuery) (contents lifecycle.Contents) {
		read(func(connection *cluster.Connection) (err error) {
			contents, err = connection.Contents(ctx, in.Name, query)
			return err
		})
		return contents
	}

	steps, after = forecast.Run(*state, list)
	if steps.SleepNeeds != (sleep.Needs{}) || len(steps.NeedsWhole) > 0 {
		completed := *state
		read(func(connection *cluster.Connection) error { return completeState(ctx, connection, &completed, steps) })
		steps, after = forecast.Run(completed, list)
	}
	steps.Warnings = append(steps.Warnings, warnings...)
	return steps, after, err
}

// completeState reads what a Plan has asked for, and no cache holds.
func completeState(ctx context.Context, connection *cluster.Connection, state *forecast.State, steps forecast.Plan) error {
	workloadsErr := workloads.Read(ctx, connection.Client, connection.Lister, state.Name, steps.SleepNeeds, &state.Workloads)
	var objectsErr error
	state.Objects, objectsErr = connection.WithWhole(ctx, state.Objects, steps.NeedsWhole)
	return errors.Join(workloadsErr, objectsErr)
}
