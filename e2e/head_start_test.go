package e2e_test

import (
	"flag"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

var measureHeadStart = flag.Bool("head-start", false, "measure, on 40 previews, how often the copy comes before Argo CD's first resource")

// This test requires every copy but only reports the order, which Berth cannot promise.
// Argo CD may create the namespaces itself here, so nothing makes it wait for Berth.
func TestEveryPreviewGetsItsCopy(t *testing.T) {
	previews, batches := 4, []int{2}
	if *measureHeadStart {
		previews, batches = 20, []int{1, 20}
		// A race is measured alone, once both sides have started and Argo CD has the repository.
		create(t, newApplication("warm-up", web))
		awaitPreview(t, "warm-up")
	} else {
		t.Parallel()
	}

	for _, batch := range batches {
		set := newSet(fmt.Sprint("batches-of-", batch), onTemplate)
		create(t, set)
		var names []string
		first := 0
		for len(names) < previews {
			for range batch {
				names = append(names, fmt.Sprintf("%s-pr-%d", set.Name, len(names)))
			}
			setElements(t, set, names...)
			for _, name := range names[len(names)-batch:] {
				preview := awaitPreview(t, name)
				configMap := awaitObject[corev1.ConfigMap](t, name, "web")
				if createdAt(t, preview.copy) < min(createdAt(t, configMap), createdAt(t, preview.deployment)) {
					first++
				}
			}
		}
		t.Logf("opened %d at a time: the copy came before Argo CD's first resource in %d of %d previews", batch, first, previews)
	}
}
