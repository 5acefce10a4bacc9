package parse_test

import (
	"testing"

	"github.com/berth-dev/berth/internal/parse"
)

func TestAKeyThatNearlyIsBerthsIsRecognised(t *testing.T) {
	const projects, unknown, foreign = "berth.dev/projects", "unknown", ""
	for key, want := range map[string]string{
		"berth.dev/projects": projects, "Berth.Dev/Projects": projects, "berth.dev/project": projects, "berth.io/projects": projects,
		"breth.dev/projects": projects, "berth/projects": projects, "www.berth.dev/projects": projects, "berth-dev/projects": projects,
		"berth.dev.projects": projects, "berth-projects": projects,
		"berth.dev/exclude_namespaces": "berth.dev/exclude-namespaces", "berth.io/isolate": "berth.dev/isolated",
		"berth.dev/colour": unknown, "berth.dev/record": unknown,
		"project": foreign, "projects": foreign, "example.com/projects": foreign, "field.cattle.io/projectId": foreign,
		"berth.example.com/cost-centre": foreign, "berth": foreign, "berthold-projects": foreign, "kubernetes.io/metadata.name": foreign,
	} {
		got, isBerths := parse.MeantKey(key)
		if isBerths && got == "" {
			got = unknown
		}
		if got != want {
			t.Errorf("%s is read as %q, want %q", key, got, want)
		}
	}
}
