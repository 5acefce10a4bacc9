package view

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

// confirmationTTL is how long a namespace may wait in the queue and still use a result.
const confirmationTTL = 5 * time.Second

// RequestConfirmation has the step that a Plan left out confirmed. The namespace is enqueued again once it is.
func (v *View) RequestConfirmation(in *plan.Input, step lifecycle.Plan) {
	v.confirmer.request(in.Key(), confirmationRequest{key: step.ConfirmationKey, query: step.Query, appNamespaces: appNamespacesOf(in)})
}

// TakeConfirmation returns a namespace's confirmation, or nil if it has none, or why the reads
// for it failed. It gives each one once. Call it before ObserveLifecycle, since it updates the View.
func (v *View) TakeConfirmation(ctx context.Context, key plan.Key) (*lifecycle.Confirmation, error) {
	request, err := v.confirmer.take(key)
	if request == nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, v.policy.RequestTimeout())
	defer cancel()
	connection := v.Connection(key.Cluster)
	if connection == nil {
		return nil, nil
	}
	endTurn := connection.Turns.Take(ctx)
	defer endTurn()
	if err := connection.Verify(ctx); err != nil {
		return nil, err
	}
	contents, err := connection.Contents(ctx, key.Namespace, request.query)
	if err != nil {
		return nil, err
	}
	if _, err := connection.Namespaces.Refresh(ctx, key.Namespace); err != nil {
		return nil, err
	}
	return &lifecycle.Confirmation{Key: request.key, Contents: contents}, nil
}

func (v *View) refreshArgoCD(ctx context.Context, appNamespaces []string) error {
	if v.policy.IgnoresArgoCD {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, v.policy.RequestTimeout())
	defer cancel()
	return v.Hub.ArgoCD.Refresh(ctx, appNamespaces)
}

// confirmer reads Argo CD's objects from the API server for the namespaces that are about
// to take a step which cannot be undone. One read serves all the requests that were made
// before it began, and no worker waits for it.
type confirmer struct {
	refresh func(ctx context.Context, appNamespaces []string) error
	// done is called for each namespace once its result can be taken.
	done      func(plan.Key)
	requested cache.Signal

	mu       sync.Mutex
	requests map[plan.Key]confirmationRequest
	results  map[plan.Key]confirmationResult
}

type confirmationRequest struct {
	key   string
	query lifecycle.ContentsQuery
	// appNamespaces are those that the namespace's Applications are stored in.
	appNamespaces []string
}

type confirmationResult struct {
	request confirmationRequest
	at      time.Time
	err     error
}

func newConfirmer(refresh func(context.Context, []string) error, done func(plan.Key)) *confirmer {
	return &confirmer{
		refresh: refresh, done: done, requested: cache.NewSignal(),
		requests: map[plan.Key]confirmationRequest{}, results: map[plan.Key]confirmationResult{},
	}
}

func (c *confirmer) request(key plan.Key, request confirmationRequest) {
	c.mu.Lock()
	c.requests[key] = request
	c.mu.Unlock()
	c.requested.Notify()
}

// take returns the request that a recent read has served, or else nil and any error of that read.
func (c *confirmer) take(key plan.Key) (*confirmationRequest, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	result, exists := c.results[key]
	delete(c.results, key)
	if !exists || result.err != nil || time.Since(result.at) > confirmationTTL {
		return nil, result.err
	}
	return &result.request, nil
}

func (c *confirmer) run(ctx context.Context) {
	for c.requested.Wait(ctx) {
		c.mu.Lock()
		batch := maps.Clone(c.requests)
		c.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		started := time.Now()
		c.finish(batch, c.read(ctx, batch))
		// Resting as long as the read took lets the next batch gather.
		cache.Sleep(ctx, min(time.Since(started), confirmationTTL))
	}
}

func (c *confirmer) read(ctx context.Context, batch map[plan.Key]confirmationRequest) error {
	var appNamespaces []string
	for _, request := range batch {
		appNamespaces = append(appNamespaces, request.appNamespaces...)
	}
	return c.refresh(ctx, appNamespaces)
}

func (c *confirmer) finish(batch map[plan.Key]confirmationRequest, err error) {
	c.mu.Lock()
	for key, request := range batch {
		c.results[key] = confirmationResult{request: request, at: time.Now(), err: err}
		// A request for another step, made during the read, needs a read of its own.
		if c.requests[key].key == request.key {
			delete(c.requests, key)
		}
	}
	c.mu.Unlock()
	for key := range batch {
		c.done(key)
	}
}
