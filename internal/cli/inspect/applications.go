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
	continueToken := ""
	for {
		var page argocd.ApplicationList
		err := c.List(ctx, &page, client.Limit(pageSize), client.Continue(continueToken))
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("cannot list Applications: %w", err)
		}
		for _, app := range page.Items {
			visit(&app)
		}
		continueToken = page.Continue
		if continueToken == "" {
			return nil
		}
	}
}

// untrimmedApplication reads an Application with all of status.resources, which the View trims.
func (s *Snapshot) untrimmedApplication(ctx context.Context, trimmed *argocd.Application) (*argocd.Application, error) {
	var found argocd.ApplicationList
	byName := client.MatchingFields{metav1.ObjectNameField: trimmed.Name}
	if err := s.client.List(ctx, &found, client.InNamespace(trimmed.Namespace), byName); err != nil {
		return nil, fmt.Errorf("cannot read Application %s/%s: %w", trimmed.Namespace, trimmed.Name, err)
	}
	if len(found.Items) == 0 || found.Items[0].UID != trimmed.UID {
		return trimmed, nil
	}
	return &found.Items[0], nil
}
