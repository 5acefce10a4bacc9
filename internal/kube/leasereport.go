package kube

import (
	"context"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

// reportingLeases notes on the Lease what the leader cannot read. A command reads with other
// rights and over another connection, so it could not find that out. It costs no write of its own.
type reportingLeases struct {
	coordinationclient.LeaseInterface
	identity  string
	readError func() error
}

func (r reportingLeases) Leases(string) coordinationclient.LeaseInterface { return r }

func (r reportingLeases) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	delete(lease.Annotations, v1alpha1.AnnotationUnreadable)
	if err := r.readError(); err != nil {
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, v1alpha1.AnnotationUnreadable, r.identity+": "+parse.EventNote(err.Error()))
	}
	return r.LeaseInterface.Update(ctx, lease, options)
}

// ReportedReadError is what the holder of a Lease cannot read, or empty. An earlier holder's report does not count.
func ReportedReadError(lease *coordinationv1.Lease, holder string) string {
	if message, isHolders := strings.CutPrefix(lease.Annotations[v1alpha1.AnnotationUnreadable], holder+": "); isHolders {
		return message
	}
	return ""
}
