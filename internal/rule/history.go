package rule

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

// RecreationPeriod is how long the copies of a deleted labelled Secret wait for a new Secret of that name.
const RecreationPeriod = 10 * time.Second

// Inherit copies two things from the previous rule of a labelled Secret that has been rewritten or recreated: its
// precedence, and what it used to be annotated with. One that has lost its targets or all its annotations is held.
// controller is the Secret's controlling owner, or nil.
func (r *Rule) Inherit(previous *Rule, controller *metav1.OwnerReference) {
	if previous == nil {
		return
	}
	if previous.Created.Before(r.Created) {
		r.Created = previous.Created
	}
	// A source of secret-copier is read as that module reads it.
	if r.Adopt == AdoptDeckhouse {
		return
	}
	var loss string
	switch {
	case previous.NamedTargets && !r.NamedTargets:
		loss = "used to name its targets and now names none"
	case previous.Annotated && !r.Annotated:
		loss = "has lost all its " + v1alpha1.Prefix + " annotations"
	}
	r.NamedTargets, r.Annotated = r.NamedTargets || previous.NamedTargets, r.Annotated || previous.Annotated
	if loss == "" || r.Problem != nil {
		return
	}
	message := fmt.Sprintf("this %s %s, so its copies stay as they are. Put the annotations back, or name its projects; "+
		`%s: "*" means every one. To go back to the default, take %s off and put it on again`,
		r.Object.Kind, loss, v1alpha1.AnnotationProjects, v1alpha1.LabelShare)
	if controller != nil {
		message += fmt.Sprintf(". Its owner, %s, may rewrite its annotations; share it with a SecretSync instead of the label",
			parse.Quote(controller.Kind+"/"+controller.Name))
	}
	r.Targets = nil
	r.Problem = &Problem{Reason: v1alpha1.ReasonInvalidRule, Message: message}
}

// AsDeleted is the rule of a labelled Secret that was deleted a moment ago. It
// keeps its copies and its precedence, and writes nothing.
func (r *Rule) AsDeleted() *Rule {
	deleted := *r
	deleted.Deleted = true
	deleted.Content, deleted.ArgoProblem, deleted.PullSecretProblem = nil, nil, nil
	deleted.Problem = &Problem{
		Reason:  v1alpha1.ReasonSourceMissing,
		Message: fmt.Sprintf("the %s was deleted; its copies are removed unless it is created again within %s", r.Object.Kind, RecreationPeriod),
	}
	return &deleted
}

// ObjectOf is the object, without a UID, that a rule's ID names. It reports false for any other text.
func ObjectOf(id string) (corev1.ObjectReference, bool) {
	parts := strings.Split(id, "/")
	name := parts[len(parts)-1]
	switch {
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		return corev1.ObjectReference{}, false
	case id == SecretSyncID(name):
		return corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.SecretSyncKind, Name: name}, true
	case id == TemplateID(name):
		return corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.NamespaceTemplateKind, Name: name}, true
	}
	for _, kind := range []string{KindSecret, KindConfigMap} {
		if len(parts) == 3 && id == LabelledID(kind, parts[1], name) {
			return corev1.ObjectReference{APIVersion: "v1", Kind: kind, Namespace: parts[1], Name: name}, true
		}
	}
	return corev1.ObjectReference{}, false
}

// History is what Berth has to know of the labelled Secrets after a restart, by rule ID.
type History map[string]HistoryEntry

// HistoryEntry is the part of a rule that Inherit and AsDeleted need.
type HistoryEntry struct {
	Created      time.Time `json:"created"`
	TargetName   string    `json:"targetName"`
	NamedTargets bool      `json:"namedTargets,omitempty"`
	// Annotated is stored only where NamedTargets does not imply it.
	Annotated bool `json:"annotated,omitempty"`
}

// HistoryOf lists the labelled Secrets that have had annotations, and those whose
// precedence matters because another rule has the same target name.
func HistoryOf(snapshot *Snapshot) History {
	history := History{}
	for _, r := range snapshot.All() {
		hasRival := slices.Contains(snapshot.Rules, r) &&
			slices.ContainsFunc(snapshot.Rules, func(other *Rule) bool {
				return other != r && other.Name == r.Name && other.ToConfigMap == r.ToConfigMap
			})
		if r.IsLabelled() && (r.Annotated || hasRival) {
			history[r.ID] = HistoryEntry{
				Created: r.Created.UTC().Truncate(time.Second), TargetName: r.Name,
				NamedTargets: r.NamedTargets, Annotated: r.Annotated && !r.NamedTargets,
			}
		}
	}
	return history
}

// ParseHistory reads what Encode wrote. An empty text is an empty History.
func ParseHistory(text string) (History, error) {
	var history History
	if text == "" {
		return history, nil
	}
	err := json.Unmarshal([]byte(text), &history)
	return history, err
}

// Encode gives the same text for the same History.
func (h History) Encode() string {
	// Only a year beyond 9999 could fail, and neither JSON nor the API server yields one.
	text, _ := json.MarshalIndent(h, "", "  ")
	return string(text)
}

// Rule is a labelled Secret's rule rebuilt from the entry alone. It is nil if the ID names no Secret or ConfigMap.
func (e HistoryEntry) Rule(id string) *Rule {
	source, ok := ObjectOf(id)
	if !ok || source.Namespace == "" {
		return nil
	}
	r := newLabelledRule(source.Kind, &metav1.ObjectMeta{Namespace: source.Namespace, Name: source.Name})
	r.Created, r.Name = e.Created, e.TargetName
	r.NamedTargets, r.Annotated = e.NamedTargets, e.NamedTargets || e.Annotated
	return r
}
