package view

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/berth-dev/berth/internal/plan"
)

const (
	readTimeout = time.Minute
	// freshFor is how long a pass may wait in the queue and still use an answer.
	freshFor = 5 * time.Second
)

// confirmer reads Argo CD's objects afresh for the namespaces that are about to
// take a step which cannot be undone. One read serves all that asked before it
// began, and no worker waits for it.
type confirmer struct {
	view *View
	wake signal

	mu       sync.Mutex
	asked    map[string]question
	answered map[string]answer
}

type question struct {
	text  string
	query plan.ContentsQuery
	homes []string
}

type answer struct {
	question question
	at       time.Time
	err      error
}

func newConfirmer(v *View) *confirmer {
	return &confirmer{view: v, wake: newSignal(), asked: map[string]question{}, answered: map[string]answer{}}
}

// Ask has a Plan's Question confirmed. The namespace gets another pass once it is.
func (v *View) Ask(in *plan.Input, step plan.Plan) {
	c := v.confirmer
	c.mu.Lock()
	c.asked[in.Name] = question{text: step.Question, query: step.Query, homes: homesOf(in)}
	c.mu.Unlock()
	c.wake.raise()
}

// Confirmation returns a namespace's answer, once, or nil, or why there is none. Call it before Observe.
func (v *View) Confirmation(ctx context.Context, name string) (*plan.Confirmation, error) {
	c := v.confirmer
	c.mu.Lock()
	a, ok := c.answered[name]
	delete(c.answered, name)
	c.mu.Unlock()
	if !ok || a.err != nil || time.Since(a.at) > freshFor {
		return nil, a.err
	}
	contents, err := v.Contents(ctx, name, a.question.query)
	if err == nil {
		_, err = v.RefreshNamespace(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	return &plan.Confirmation{Question: a.question.text, Contents: contents}, nil
}

func (c *confirmer) run(ctx context.Context) {
	for c.wake.wait(ctx) {
		c.mu.Lock()
		batch := maps.Clone(c.asked)
		c.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		started := time.Now()
		c.answer(batch, c.read(ctx, batch))
		// Resting as long as the read took lets the next batch gather.
		pause(ctx, min(time.Since(started), freshFor))
	}
}

func (c *confirmer) read(ctx context.Context, batch map[string]question) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if err := c.view.argo.refresh(ctx); err != nil {
		return err
	}
	homes := []string{c.view.settings.ArgoNamespace}
	for _, q := range batch {
		homes = append(homes, q.homes...)
	}
	slices.Sort(homes)
	for _, home := range slices.Compact(homes) {
		if _, err := c.view.RefreshNamespace(ctx, home); err != nil {
			return err
		}
	}
	return nil
}

// insist repeats at once a read that failed by chance. A confirmation takes over
// a dozen reads, and on a shaky connection would seldom get all through in a row.
func insist(read func() error) error {
	return retry.OnError(wait.Backoff{Steps: 3}, func(err error) bool { return !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) }, read)
}

func (c *confirmer) answer(batch map[string]question, err error) {
	c.mu.Lock()
	for name, q := range batch {
		c.answered[name] = answer{question: q, at: time.Now(), err: err}
		if c.asked[name].text == q.text {
			delete(c.asked, name)
		}
	}
	c.mu.Unlock()
	for name := range batch {
		c.view.touch(name, Urgent)
	}
}
