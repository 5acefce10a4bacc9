// Package activity asks Prometheus which namespaces get requests.
package activity

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	prometheusapi "github.com/prometheus/client_golang/api"
	prometheusv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/sleep"
)

const (
	interval = time.Minute
	timeout  = 30 * time.Second
)

// Poller runs one query a minute. The manager starts it only on the leader. Its methods are safe for concurrent use.
type Poller struct {
	// Answered is called after each query, whatever came of it.
	Answered func()
	// IsServed reports whether Berth serves a cluster of that name.
	IsServed func(cluster string) bool

	prometheus prometheusv1.API
	query      string
	latest     atomic.Pointer[result]
}

type result struct {
	// asOf and active are from the last query that succeeded.
	asOf    time.Time
	active  sets.Set[plan.Key]
	failure string
}

// New checks the two flags. It returns nil if neither is set.
func New(address, query string) (*Poller, error) {
	address, query = strings.TrimSpace(address), strings.TrimSpace(query)
	if address == "" && query == "" {
		return nil, nil
	}
	if address == "" || query == "" {
		return nil, errors.New("--prometheus-url and --activity-query work only together; pass both, or neither")
	}
	// The URL is not quoted, since it can hold a password.
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("--prometheus-url is no URL; use a form such as http://prometheus.monitoring:9090")
	}
	client, err := prometheusapi.NewClient(prometheusapi.Config{Address: address})
	if err != nil {
		return nil, err
	}
	p := &Poller{prometheus: prometheusv1.NewAPI(client), query: query}
	p.latest.Store(&result{})
	return p, nil
}

// Start queries until ctx ends.
func (p *Poller) Start(ctx context.Context) error {
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		next, startedAt := *p.latest.Load(), time.Now()
		active, err := p.ask(ctx)
		if err == nil {
			next = result{asOf: startedAt, active: active}
		} else if ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "--activity-query fails, so nothing falls asleep for idleness")
			// The first cause stands, since the wording of a network error can differ from try to try.
			next.failure = cmp.Or(next.failure, err.Error())
		}
		p.latest.Store(&next)
		p.Answered()
	}, interval)
	return nil
}

func (p *Poller) ask(ctx context.Context) (sets.Set[plan.Key], error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	value, _, err := p.prometheus.Query(ctx, p.query, time.Time{})
	// That error has the URL, which is not for the Applications' users to see.
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if err != nil {
		return nil, err
	}
	samples, isVector := value.(model.Vector)
	if !isVector {
		return nil, errors.New("its result is no instant vector; end it in a form such as sum by (namespace) (...)")
	}
	active, hasNamespace := sets.New[plan.Key](), false
	for _, sample := range samples {
		key := plan.Key{Cluster: string(sample.Metric["cluster"]), Namespace: string(sample.Metric["namespace"])}
		// Many a Prometheus gives the hub's series a cluster too, under a name of its own.
		if !p.IsServed(key.Cluster) {
			key.Cluster = v1alpha1.InCluster
		}
		hasNamespace = hasNamespace || key.Namespace != ""
		if sample.Value > 0 {
			active.Insert(key)
		}
	}
	// Such a query would let every preview fall asleep while it is in use.
	if len(samples) > 0 && !hasNamespace {
		return nil, errors.New("none of its samples has the label namespace")
	}
	return active, nil
}

// Of is what the query has shown of a namespace. The Poller may be nil.
func (p *Poller) Of(key plan.Key) sleep.Traffic {
	if p == nil {
		return sleep.Traffic{}
	}
	latest := p.latest.Load()
	traffic := sleep.Traffic{IsQueried: true, AsOf: latest.asOf, Failure: latest.failure}
	if latest.active.Has(key) {
		traffic.SeenAt = latest.asOf
	}
	return traffic
}

// IsFailing reports whether the latest query failed. The Poller may be nil.
func (p *Poller) IsFailing() bool { return p != nil && p.latest.Load().failure != "" }
