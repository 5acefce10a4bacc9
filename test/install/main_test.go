// Package install tests what `kubectl apply -k config` leaves on a real API server.
package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/install/manifest"
	"github.com/berth-dev/berth/test/testcluster"
)

const home = "berth-system"

var (
	cluster *testcluster.Cluster
	types   = runtime.NewScheme()
	admin   client.Client
	serial  atomic.Int32
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	ctx := context.Background()
	cluster, err = testcluster.Start(ctx, testcluster.Options{Progress: os.Stderr, Controllers: []string{
		"serviceaccount", "deployment", "replicaset", "clusterrole-aggregation", "validatingadmissionpolicy-status-controller",
	}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	// One apply, on a cluster that holds nothing else.
	if _, err := cluster.InstallBerth(ctx); err != nil {
		return err
	}
	if err := errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return err
	}
	if admin, err = connect(cluster.Admin.Config); err != nil {
		return err
	}
	m.Run()
	return nil
}

func connect(config *rest.Config) (client.Client, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	return client.New(config, client.Options{Scheme: types})
}

func unique(prefix string) string { return fmt.Sprintf("%s-%d", prefix, serial.Add(1)) }

// user is someone who starts with no rights.
type user struct {
	client.Client
	name string
}

func newUser(t *testing.T, name string) user {
	t.Helper()
	config := rest.CopyConfig(cluster.Admin.Config)
	config.Impersonate.UserName = name
	c, err := connect(config)
	manifest.Must(t, err)
	return user{Client: c, name: name}
}

// newTenant returns a user who may do anything in a new namespace of the user's own name.
func newTenant(t *testing.T) user {
	t.Helper()
	tenant := newUser(t, unique("tenant"))
	manifest.Must(t, admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tenant.name}}))
	tenant.grant(t, tenant.name, rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}})
	return tenant
}

// grant gives a right in one namespace, or cluster-wide for "", and waits until it counts.
func (u user) grant(t *testing.T, namespace string, rule rbacv1.PolicyRule) {
	t.Helper()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: unique("role")}, Rules: []rbacv1.PolicyRule{rule}}
	manifest.Must(t, admin.Create(t.Context(), role))
	meta := metav1.ObjectMeta{Namespace: namespace, Name: role.Name}
	ref, subjects := rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}, []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: u.name}}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	if namespace == "" {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	}
	manifest.Must(t, admin.Create(t.Context(), binding))

	asked := authorizationv1.ResourceAttributes{Namespace: namespace, Group: rule.APIGroups[0], Resource: rule.Resources[0], Verb: rule.Verbs[0]}
	if len(rule.ResourceNames) > 0 {
		asked.Name = rule.ResourceNames[0]
	}
	awaitRight(t, u, asked)
}

func awaitRight(t *testing.T, c client.Client, asked authorizationv1.ResourceAttributes) {
	t.Helper()
	manifest.Eventually(t, func() error {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &asked}}
		if err := c.Create(t.Context(), review); err != nil || review.Status.Allowed {
			return err
		}
		return fmt.Errorf("the right to %s %s does not count yet", asked.Verb, asked.Resource)
	})
}

func right(verbs, resource string, names ...string) rbacv1.PolicyRule {
	resource, group, _ := strings.Cut(resource, ".")
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: strings.Fields(verbs), ResourceNames: names}
}

// outcome checks that a request was refused with a text, or for "" that it passed.
func outcome(err error, refusal string) error {
	switch {
	case refusal == "":
		return err
	case err == nil:
		return fmt.Errorf("the request passed; want a refusal with %q", refusal)
	case !strings.Contains(err.Error(), refusal):
		return fmt.Errorf("want a refusal with %q, got: %w", refusal, err)
	}
	return nil
}
