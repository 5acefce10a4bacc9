package keep

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

const notThePreviewNote = "That keeps the namespace and its volumes, not the running preview: when the Application goes, " +
	"Argo CD still deletes what it deployed, also a volume in its manifests that lacks Delete=false."

// Result is the JSON of the command: the state of the namespace after it.
type Result struct {
	Namespace string `json:"namespace"`
	// Changed is false if the Namespace was already as requested.
	Changed bool `json:"changed"`
	// Keep says that it has berth.dev/on-delete=keep.
	Keep bool `json:"keep"`
	// KeepUntil is the time in berth.dev/keep-until, if it has one.
	KeepUntil time.Time `json:"keepUntil,omitzero"`
	// Owned says that Berth may delete the namespace at all.
	Owned   bool     `json:"owned"`
	Summary string   `json:"summary"`
	Notes   []string `json:"notes"`
}

func describe(object *corev1.Namespace, request Request, changed bool, editNotes []string) *Result {
	ns := plan.ReadNamespace(object, request.Installation)
	deadline, _ := keepUntil(object)
	r := &Result{Namespace: ns.Name, Changed: changed, Keep: hasKeep(object), KeepUntil: deadline, Owned: ns.Owned()}
	r.Summary = r.summary()
	r.Notes = append([]string{}, slices.Concat(editNotes, r.keyNotes(object, request), r.nextStepNotes(ns))...)
	if (r.Keep || !r.KeepUntil.IsZero()) && (len(ns.Claims()) > 0 || ns.RecordIsForeign) {
		r.Notes = append(r.Notes, notThePreviewNote)
	}
	return r
}

func (r *Result) summary() string {
	switch {
	case r.Keep:
		return fmt.Sprintf("Berth will not delete namespace %s: it has %s=%s.", r.Namespace, onDeleteKey, keepValue)
	case !r.KeepUntil.IsZero():
		return fmt.Sprintf("Berth will not delete namespace %s before %s.", r.Namespace, r.KeepUntil.Format(time.RFC3339))
	case r.Changed:
		return fmt.Sprintf("Namespace %s no longer has %s or %s.", r.Namespace, onDeleteKey, keepUntilKey)
	}
	return fmt.Sprintf("Namespace %s had neither %s nor %s.", r.Namespace, onDeleteKey, keepUntilKey)
}

// keyNotes describe the key that the request did not write.
func (r *Result) keyNotes(object *corev1.Namespace, request Request) []string {
	var notes []string
	if r.Keep && !r.KeepUntil.IsZero() {
		note := fmt.Sprintf("It also has %s=%s, but the keep does not end then.", keepUntilKey, r.KeepUntil.Format(time.RFC3339))
		if request.For > 0 {
			note += " For the time limit alone, use --undo and then --for."
		}
		notes = append(notes, note)
	}
	for _, value := range otherOnDeleteValues(object) {
		notes = append(notes, fmt.Sprintf("It also has %s with the value %s, and a Namespace takes only %s there; remove it.",
			onDeleteKey, parse.Quote(value), keepValue))
	}
	return notes
}

// nextStepNotes say what happens next, as far as the Namespace alone shows it, unless the summary has said it all.
func (r *Result) nextStepNotes(ns *plan.Namespace) []string {
	if ns.RecordIsForeign {
		return []string{"A Berth on another cluster serves it, and honours this."}
	}
	verdict := lifecycle.VerdictFromNamespace(ns, time.Now())
	if r.Keep && verdict.When == "" {
		return nil
	}
	return []string{verdict.Sentence("It") + "."}
}
