// Package release takes Berth's finalizers off all Applications and wakes all
// namespaces, for an uninstall. It needs nothing of the install, and deletes only Berth's quotas and EndpointSlices.
package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/lifecycle"
)

const workers = 8

// Result is the JSON of the command.
type Result struct {
	DryRun bool `json:"dryRun"`
	// Released has the Applications that lost a finalizer.
	Released []Holder `json:"released"`
	// Failed has those that could not be changed.
	Failed []Holder `json:"failed"`
	// ApplicationSets list a finalizer of Berth's, which their live Applications keep.
	ApplicationSets []Holder `json:"applicationSets"`
	// Woken has the namespaces that were asleep, and NotWoken those that may still be.
	Woken    []Sleeper `json:"woken"`
	NotWoken []Sleeper `json:"notWoken"`
	Warnings []string  `json:"warnings"`
	// ControllerRunning says that a controller will undo the release, or already has.
	ControllerRunning bool `json:"controllerRunning"`
}

// Holder is an Application or an ApplicationSet, with its finalizers that Berth releases.
type Holder struct {
	Namespace  string   `json:"namespace"`
	Name       string   `json:"name"`
	Finalizers []string `json:"finalizers"`
	Error      string   `json:"error,omitempty"`
}

// Complete reports whether no namespace is left asleep, and no Application has a finalizer of Berth's or will get one again.
func (r *Result) Complete() bool {
	return len(r.Failed)+len(r.ApplicationSets)+len(r.NotWoken) == 0 && (r.DryRun || !r.ControllerRunning)
}

type releaser struct {
	client  client.Client
	appSets map[types.UID]*argocd.ApplicationSet
	dryRun  bool
}

// Release removes Berth's finalizers from every Application, and goes on past one that fails.
func Release(ctx context.Context, c client.Client, finder installed.Finder, dryRun bool) (*Result, error) {
	r := releaser{client: c, appSets: map[types.UID]*argocd.ApplicationSet{}, dryRun: dryRun}
	result := &Result{DryRun: dryRun, Released: []Holder{}, Failed: []Holder{}, ApplicationSets: []Holder{}, Woken: []Sleeper{}, NotWoken: []Sleeper{}}
	var appSets argocd.ApplicationSetList
	if err := client.IgnoreNotFound(c.List(ctx, &appSets)); err != nil {
		return nil, fmt.Errorf("cannot list ApplicationSets: %w", err)
	}
	for _, appSet := range appSets.Items {
		r.appSets[appSet.UID] = &appSet
		if finalizer := lifecycle.TemplateFinalizer(&appSet); finalizer != "" {
			holder := Holder{Namespace: appSet.Namespace, Name: appSet.Name, Finalizers: []string{finalizer}}
			result.ApplicationSets = append(result.ApplicationSets, holder)
		}
	}

	var (
		mu           sync.Mutex
		group        errgroup.Group
		forbiddenErr error
	)
	group.SetLimit(workers)
	err := inspect.EachApplication(ctx, c, func(app *argocd.Application) {
		group.Go(func() error {
			removed, err := r.release(ctx, app)
			holder := Holder{Namespace: app.Namespace, Name: app.Name, Finalizers: removed}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				holder.Error = err.Error()
				result.Failed = append(result.Failed, holder)
				if apierrors.IsForbidden(err) {
					forbiddenErr = fmt.Errorf("cannot release any Application: %w", err)
				}
			} else if len(removed) > 0 {
				result.Released = append(result.Released, holder)
			}
			return nil
		})
	})
	_ = group.Wait() // Each failure is in the result.
	// A 403 fails the whole command only if no Application could be released.
	if len(result.Released) > 0 {
		forbiddenErr = nil
	}
	if err := cmp.Or(err, ctx.Err(), forbiddenErr); err != nil {
		return nil, err
	}
	for _, holders := range [][]Holder{result.Released, result.Failed, result.ApplicationSets} {
		slices.SortFunc(holders, func(a, b Holder) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		})
	}
	result.lookForController(ctx, finder)
	return result, nil
}

// release returns the finalizers that it took off, or tried to.
func (r *releaser) release(ctx context.Context, app *argocd.Application) (removed []string, err error) {
	// Argo CD writes often to an Application that is syncing.
	backoff := retry.DefaultRetry
	backoff.Steps = 20
	key := client.ObjectKeyFromObject(app)
	isRetry := false
	err = retry.RetryOnConflict(backoff, func() error {
		if isRetry {
			app = &argocd.Application{}
			if err := r.client.Get(ctx, key, app); err != nil {
				return err
			}
		}
		isRetry = true
		var appSet *argocd.ApplicationSet
		if owner := app.Owner(); owner != nil {
			appSet = r.appSets[owner.UID]
		}
		remaining := lifecycle.FinalizersAfterRelease(app, appSet)
		removed = slices.DeleteFunc(slices.Clone(app.Finalizers), func(f string) bool { return slices.Contains(remaining, f) })
		if r.dryRun {
			return nil
		}
		return r.write(ctx, app, remaining)
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return removed, err
}

// write removes the conditions first, since a deleted Application goes with its last finalizer.
func (r *releaser) write(ctx context.Context, app *argocd.Application, finalizers []string) (err error) {
	before := app.Finalizers
	if len(app.BerthsConditions()) > 0 {
		if app, err = kube.SetConditions(ctx, r.client, app, nil); app == nil {
			return err
		}
	}
	switch {
	case !slices.Equal(app.Finalizers, before):
		return apierrors.NewConflict(schema.GroupResource{}, app.Name, errors.New("its finalizers have changed"))
	case !slices.Equal(app.Finalizers, finalizers):
		_, err = kube.SetFinalizers(ctx, r.client, app, finalizers)
	}
	return err
}
