package kit

import (
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/record"
)

// NamespaceNamed is a handle on a Namespace, which need not exist.
func NamespaceNamed(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// Namespace creates a Namespace with labels, each as key=value.
func (k *Kit) Namespace(name string, labels ...string) *corev1.Namespace {
	k.T.Helper()
	ns := NamespaceNamed(name)
	ns.Labels = Pairs(labels...)
	k.Create(ns)
	return ns
}

// Live reports whether a namespace exists and is not Terminating.
func (k *Kit) Live(name string) bool {
	k.T.Helper()
	ns := NamespaceNamed(name)
	return k.Exists(ns) && ns.DeletionTimestamp == nil
}

// ExpectKept fails the test unless a namespace is live.
func (k *Kit) ExpectKept(name string) {
	k.T.Helper()
	k.Expect(k.Live(name)).To(gomega.BeTrue(), "namespace %s was deleted", name)
}

// ExpectNoNamespace fails the test if a namespace exists, even as Terminating.
func (k *Kit) ExpectNoNamespace(name string) {
	k.T.Helper()
	k.Expect(k.Exists(NamespaceNamed(name))).To(gomega.BeFalse(), "namespace %s exists", name)
}

// Record is a namespace's record, or nil if there is none that can be read.
func (k *Kit) Record(name string) *record.Record {
	k.T.Helper()
	ns := NamespaceNamed(name)
	if !k.Exists(ns) {
		return nil
	}
	r, _ := record.Parse(ns.Annotations["berth.dev/record"])
	return r
}

// FetchNamespace reads a Namespace that must exist.
func (k *Kit) FetchNamespace(name string) *corev1.Namespace {
	k.T.Helper()
	ns := NamespaceNamed(name)
	k.Must(k.reload(ns))
	return ns
}
