package inspect

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
