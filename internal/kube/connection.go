// Package kube makes all of Berth's API clients. It also has their scheme, and the
// write guard that stops a replica from writing once its Lease has expired.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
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

// LoadingRules find the kubeconfig. Unlike kubectl's, they do not warn of a missing file or migrate an old one.
func (o Options) LoadingRules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.Kubeconfig
	rules.WarnIfAllMissing = false
	rules.MigrationRules = nil
	return rules
}

func (o Options) clientConfig() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(o.LoadingRules(), &clientcmd.ConfigOverrides{CurrentContext: o.Context})
}

// Namespace is that of the context, or empty if Config would fail.
func (o Options) Namespace() string {
	namespace, _, _ := o.clientConfig().Namespace()
	return namespace
}

// Config loads the cluster's address and credentials, and checks that it answers.
func (o Options) Config(ctx context.Context, userAgent string) (*rest.Config, error) {
	config, err := o.clientConfig().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; pass --kubeconfig or set KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the kubeconfig: %w; check --kubeconfig and --context", err)
	}
	Tune(config, userAgent)
	return config, ping(ctx, config)
}

// Tune sets what all of Berth's clients have in common, whichever cluster they are for.
func Tune(config *rest.Config, userAgent string) {
	config.UserAgent = userAgent
	// No client-side rate limit: the number of workers and API Priority and Fairness bound the load.
	config.QPS = -1
	config.DisableCompression = true
	// An admission policy's warning can quote the Secret that it looked at.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return meteredTransport{next: next} })
}

func ping(ctx context.Context, config *rest.Config) error {
	probe := rest.CopyConfig(config)
	probe.NegotiatedSerializer = codecs().WithoutConversion()
	probe.Timeout = 10 * time.Second
	if config.ExecProvider != nil || config.AuthProvider != nil {
		// The time includes the login, for which a person may have to visit a browser.
		probe.Timeout = 5 * time.Minute
	}
	c, err := rest.UnversionedRESTClientFor(probe)
	if err != nil {
		return fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	err = c.Get().AbsPath("/version").Do(ctx).Error()
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the cluster at %s does not accept these credentials; log in again, or check --kubeconfig and --context", config.Host)
	}
	// Any other status, such as a 403, still shows that the server is reachable.
	_, answered := errors.AsType[*apierrors.StatusError](err)
	if err == nil || answered {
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

// NewClusterRoleBindingClient is for the commands, which find Berth's namespace by its ClusterRoleBinding.
func NewClusterRoleBindingClient(config *rest.Config) (rbacclient.ClusterRoleBindingInterface, error) {
	rbac, err := rbacclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return rbac.ClusterRoleBindings(), nil
}
