package health_test

import (
	"strings"
	"testing"
	"text/template"

	"github.com/argoproj/notifications-engine/pkg/triggers"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	asleep        = `{type: BerthAsleep, message: Namespace pr-1 has been asleep since noon.}`
	fallingAsleep = `{type: BerthAsleep, message: Namespace pr-1 has been falling asleep since noon.}`
	otherWarning  = `{type: BerthWarning, message: other}`
)

// variables are what the notifications controller gives a trigger or a template, which is an Application without a type.
func variables(t *testing.T, status string) map[string]any {
	t.Helper()
	var app unstructured.Unstructured
	must(t, yaml.Unmarshal([]byte("{kind: Application, "+status+"}"), &app))
	return map[string]any{"app": app.Object}
}

func TestTheTriggersSkipASleeperAndAnnounceIt(t *testing.T) {
	configured := map[string][]triggers.Condition{}
	for _, name := range []string{"on-health-degraded", "on-preview-asleep"} {
		var conditions []triggers.Condition
		must(t, yaml.UnmarshalStrict([]byte(shipped(t, "argocd-notifications-cm.yaml").Data["trigger."+name]), &conditions))
		configured[name] = conditions
	}
	service, err := triggers.NewService(configured)
	must(t, err)

	const degraded = "status: {sync: {revision: abc}, health: {status: Degraded}"
	for status, want := range map[string]string{
		"": "", "status: {health: {status: Healthy}}": "",
		degraded + "}": "on-health-degraded",
		degraded + ", conditions: [" + otherWarning + "]}":                 "on-health-degraded",
		degraded + ", conditions: [" + fallingAsleep + "]}":                "",
		degraded + ", conditions: [" + asleep + ", " + otherWarning + "]}": "on-preview-asleep",
	} {
		for name := range configured {
			results, err := service.Run(name, variables(t, status))
			must(t, err)
			if results[0].Triggered != (name == want) {
				t.Errorf("%s fires on %q: %t", name, status, results[0].Triggered)
			}
		}
	}
}

func TestTheCommentIsTheConditionsMessage(t *testing.T) {
	var notification struct {
		Message string `json:"message"`
		GitHub  struct {
			PullRequestComment struct {
				Content string `json:"content"`
			} `json:"pullRequestComment"`
		} `json:"github"`
	}
	must(t, yaml.UnmarshalStrict([]byte(shipped(t, "argocd-notifications-cm.yaml").Data["template.preview-asleep"]), &notification))
	comment, err := template.New("").Parse(notification.GitHub.PullRequestComment.Content)
	must(t, err)
	var text strings.Builder
	must(t, comment.Execute(&text, variables(t, "status: {conditions: ["+asleep+", "+otherWarning+"]}")))
	if text.String() != "Namespace pr-1 has been asleep since noon." {
		t.Errorf("the comment is %q", &text)
	}
}
