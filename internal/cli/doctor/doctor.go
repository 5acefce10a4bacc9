// Package doctor checks an install, and looks for the usual mistakes around it.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
)

// Diagnosis is the JSON of the command.
type Diagnosis struct {
	Settings installed.Source `json:"settings"`
	Healthy  bool             `json:"healthy"`
	Checks   []Check          `json:"checks"`
}

// Check is one matter that was looked into.
type Check struct {
	Name   string `json:"name"`
	Result string `json:"result"`
	// Summary says what holds, or why the check was skipped. It is empty if there are findings.
	Summary  string    `json:"summary"`
	Findings []Finding `json:"findings"`
}

// The results of a Check.
const (
	OK      = "OK"
	Failed  = "Failed"
	Skipped = "Skipped"
)

// Finding gives a fault and its cure.
type Finding struct {
	Object  inspect.Object `json:"object"`
	Message string         `json:"message"`
}

func (c *Check) find(object inspect.Object, format string, args ...any) {
	if finding := (Finding{Object: object, Message: fmt.Sprintf(format, args...)}); !slices.Contains(c.Findings, finding) {
		c.Findings = append(c.Findings, finding)
	}
}

func (c *Check) skip(why string) { c.Result, c.Summary = Skipped, why }

type checker struct {
	*inspect.Snapshot
	client    client.Client
	metadata  metadata.Interface
	forecasts []*inspect.Forecast
}

// Examine runs every check. It writes nothing: an access review is not stored.
func Examine(ctx context.Context, survey *inspect.Snapshot, c client.Client, m metadata.Interface) (*Diagnosis, error) {
	forecasts, err := survey.Forecasts(ctx)
	if err != nil {
		return nil, err
	}
	e := &checker{Snapshot: survey, client: c, metadata: m, forecasts: forecasts}
	diagnosis := &Diagnosis{Settings: survey.Controller.Source, Healthy: true}
	for _, step := range []struct {
		name, sound string
		run         func(context.Context, *Check) error
	}{
		{"crd", "The SecretSync CRD is installed", e.crd},
		{"controller", "A controller is running", e.controller},
		{"rbac", "The controller has every right that it needs", e.rights},
		{"admission", "The admission policies and their bindings are installed", e.admission},
		{"argocd", "Argo CD is installed", e.argoCD},
		{"applicationsets", "No template's finalizers get in the way", e.sets},
		{"projects", "The projects permit Namespaces and Secrets", e.projects},
		{"applications", "Berth refuses no Application", e.applications},
		{"rules", "Every rule is sound, and each share label counts", e.rules},
		{"namespaces", "No namespace is stuck or has a mark that cannot be read", e.namespaces},
	} {
		check := Check{Name: step.name, Result: OK, Summary: step.sound, Findings: []Finding{}}
		if err := step.run(ctx, &check); err != nil {
			return nil, err
		}
		if len(check.Findings) > 0 {
			check.Result, check.Summary, diagnosis.Healthy = Failed, "", false
		}
		diagnosis.Checks = append(diagnosis.Checks, check)
	}
	return diagnosis, nil
}
