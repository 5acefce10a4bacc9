package fleet

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/hub"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/login"
)

const (
	probeInterval = 5 * time.Second
	probeTimeout  = 5 * time.Second
	// maxProbeFailures in a row end a connection.
	maxProbeFailures = 2
	// rightsTimeout is for a few dozen access reviews at once.
	rightsTimeout = 15 * time.Second
)

// access is one login to a cluster, which outlasts the connections that are made with it.
type access struct {
	config  *rest.Config
	options ClientOptions
	// checker is for the probes and the access reviews, which a standby makes too.
	checker client.Client
	// login waits for the credentials, and close ends the access.
	login func(context.Context) error
	close func()
}

// openAccess sends no request yet. An error says why the registration cannot be used.
func openAccess(registration *hub.Registration, policy login.Policy, options ClientOptions) (*access, error) {
	session, err := login.Open(registration.Server, registration.Config, policy)
	if err != nil {
		return nil, err
	}
	a := &access{config: rest.CopyConfig(session.Config), options: options, login: session.Login, close: session.Close}
	kube.Tune(a.config, options.UserAgent)
	if a.checker, err = kube.NewClient(a.config); err != nil {
		session.Close()
		return nil, err
	}
	return a, nil
}

// identify reads the cluster's kube-system. That is also the probe of its health.
func (a *access) identify(ctx context.Context) (*corev1.Namespace, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	system := &corev1.Namespace{}
	err := a.checker.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system)
	if err == nil && (system.UID == "" || len(validation.IsDNS1123Subdomain(string(system.UID))) > 0) {
		err = errors.New("its kube-system has no usable UID")
	}
	return system, err
}

// checkRights returns a refusalError if the credentials lack a right that Berth needs.
func (a *access) checkRights(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, rightsTimeout)
	defer cancel()
	missing, err := kube.MissingRights(ctx, a.checker, kube.DestinationRights)
	if err != nil || len(missing) == 0 {
		return err
	}
	return &refusalError{MissingRights: missing, Message: "the credentials in its cluster Secret may not " + strings.Join(missing, ", ") +
		"; grant them that in all namespaces, as the role in config/spoke does"}
}

// probe returns once the cluster with a UID can no longer be worked on, and says why.
func (a *access) probe(ctx context.Context, uid types.UID, traffic *traffic) error {
	failures := 0
	for cache.Sleep(ctx, firstRetryDelay) {
		if failures == 0 {
			select {
			case <-time.After(probeInterval - firstRetryDelay):
			case <-traffic.watchOpened:
			case <-ctx.Done():
			}
		}
		system, err := a.identify(ctx)
		if err == nil && system.UID != uid {
			return cluster.ErrReplaced
		}
		if wasForbidden := traffic.forbidden.Swap(false); wasForbidden || apierrors.IsForbidden(err) {
			if refusal, refused := errors.AsType[*refusalError](a.checkRights(ctx)); refused {
				return refusal
			}
		}
		failures++
		if err == nil {
			failures = 0
		}
		if failures >= maxProbeFailures {
			return err
		}
	}
	return ctx.Err()
}
