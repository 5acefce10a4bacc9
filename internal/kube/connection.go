// Package kube is how Berth reaches an API server: its clients, its scheme, and the guard on a deposed leader's writes.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // A kubeconfig's auth-provider, such as oidc, works as in kubectl.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// Options choose a cluster as kubectl does. In a Pod, the zero value is its own cluster.
type Options struct {
	Kubeconfig, Context string
}

// LoadingRules find the kubeconfig, and neither warn nor move an old one.
func (o Options) LoadingRules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing, rules.MigrationRules = o.Kubeconfig, false, nil
	return rules
}

// Config loads the cluster's address and credentials, and checks that it answers.
func (o Options) Config(ctx context.Context, userAgent string) (*rest.Config, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(o.LoadingRules(), &clientcmd.ConfigOverrides{CurrentContext: o.Context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; pass --kubeconfig or set KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the kubeconfig: %w; check --kubeconfig and --context", err)
	}
	config.UserAgent = userAgent
	// The number of workers and the server's own fairness are the only brakes.
	config.QPS = -1
	config.DisableCompression = true
	// An admission policy's warning can quote the Secret that it looked at.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return config, ping(ctx, config)
}

func ping(ctx context.Context, config *rest.Config) error {
	probe := rest.CopyConfig(config)
	probe.NegotiatedSerializer, probe.Timeout = codecs().WithoutConversion(), 10*time.Second
	c, err := rest.UnversionedRESTClientFor(probe)
	if err != nil {
		return fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	err = c.Get().AbsPath("/version").Do(ctx).Error()
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the cluster at %s does not accept these credentials; log in again, or check --kubeconfig and --context", config.Host)
	}
	if _, answered := errors.AsType[*apierrors.StatusError](err); err == nil || answered {
		return nil
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("cannot reach the cluster at %s: %w; check that it runs, and --kubeconfig and --context", config.Host, err)
}

// NewClient reads and writes directly, with no cache and no discovery.
func NewClient(config *rest.Config) (client.WithWatch, error) {
	return client.NewWithWatch(config, client.Options{Scheme: Scheme(), Mapper: Mapper(), FieldOwner: v1alpha1.ManagedByBerth})
}
