package inspect

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
)

// EachApplication visits every Application, untrimmed, a page at a time. Without their CRD there are none.
func EachApplication(ctx context.Context, c client.Reader, visit func(*argocd.Application)) error {
	const pageSize = 250
	for next := ""; ; {
		var page argocd.ApplicationList
		if err := c.List(ctx, &page, client.Limit(pageSize), client.Continue(next)); apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot list Applications: %w", err)
		}
		for _, app := range page.Items {
			visit(&app)
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

// wholeApplication reads an Application with all of status.resources, which the View trims.
func (s *Snapshot) wholeApplication(ctx context.Context, trimmed *argocd.Application) (*argocd.Application, error) {
	var found argocd.ApplicationList
	if err := s.client.List(ctx, &found, client.InNamespace(trimmed.Namespace), client.MatchingFields{metav1.ObjectNameField: trimmed.Name}); err != nil {
		return nil, fmt.Errorf("cannot read Application %s/%s: %w", trimmed.Namespace, trimmed.Name, err)
	}
	if len(found.Items) == 0 || found.Items[0].UID != trimmed.UID {
		return trimmed, nil
	}
	return &found.Items[0], nil
}
