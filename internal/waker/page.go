package waker

import (
	"cmp"
	_ "embed"
	"io"
	"net/http"
	"os"
	"strconv"
)

// The pages take nothing from the request, and name nothing in the cluster, so no value needs escaping.
var (
	//go:embed page/head.html
	pageHead string
	//go:embed page/waiting.html
	waitingPage string
	//go:embed page/failed.html
	failedPage string
)

// showPage answers with a page that loads its own URL again each second, and so becomes the preview by itself.
func (w *Waker) showPage(response http.ResponseWriter, p *port) {
	quota := w.cluster.Quota(p.target.namespace)
	waited := p.waited(quota)
	// The step is 1 while the namespace wakes, 2 until a Pod has started, and 3 until one is ready.
	step, cause := "2", "It was woken, but has not become ready. Its Application in Argo CD shows why."
	if _, hasPods := w.podsOf(p.target); quota != nil {
		step, cause = "1", "It could not be woken. Ask whoever runs the cluster."
	} else if hasPods {
		step = "3"
	}
	// A 503 would count among the ingress controller's errors, and some replace its body.
	status, page := http.StatusAccepted, waitingPage
	if waited > w.limits.GiveUp {
		status, page = http.StatusServiceUnavailable, failedPage
	}
	values := map[string]string{"STEP": step, "IS_STEP_" + step: "step", "SECONDS": strconv.Itoa(int(waited.Seconds())), "CAUSE": cause}

	header := response.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:")
	response.WriteHeader(status)
	// That fails only if the visitor has left.
	_, _ = io.WriteString(response, pageHead+os.Expand(page, func(name string) string { return cmp.Or(values[name], "false") }))
}
