// Package doctor checks an install, and looks for the usual mistakes around it.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
)

// Diagnosis is the JSON of the command.
type Diagnosis struct {
	Settings installed.Source `json:"settings"`
	Healthy  bool             `json:"healthy"`
	// Installed is false if the cluster has neither a CRD, nor a Deployment, nor a running controller of Berth's.
	Installed bool    `json:"installed"`
	Checks    []Check `json:"checks"`
}

// Check is the outcome of one check.
type Check struct {
	Name   string `json:"name"`
	Result string `json:"result"`
	// Summary says what was verified, or why the check was skipped. It is empty if there are findings.
	Summary  string    `json:"summary"`
	Findings []Finding `json:"findings"`
}

// The results of a Check.
const (
	OK      = "OK"
	Failed  = "Failed"
	Skipped = "Skipped"
)

// Finding describes a problem and how to fix it.
type Finding struct {
	Object  inspect.Object `json:"object"`
	Message string         `json:"message"`
}

func (check *Check) addFinding(object inspect.Object, format string, args ...any) {
	finding := Finding{Object: object, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(check.Findings, finding) {
		check.Findings = append(check.Findings, finding)
	}
}

func (check *Check) skip(reason string) {
	check.Result = Skipped
	check.Summary = reason
}

type doctor struct {
	*inspect.Snapshot
	client    client.Client
	metadata  metadata.Interface
	forecasts []*inspect.Forecast
	// reopen reads the cluster again.
	reopen func() (*inspect.Snapshot, error)
	// isRunning is set by checkController.
	isRunning bool
}

// Diagnose runs every check. It writes nothing: an access review is not stored.
func Diagnose(ctx context.Context, open func() (*inspect.Snapshot, error), c client.Client, metadataClient metadata.Interface) (*Diagnosis, error) {
	snapshot, err := open()
	if err != nil {
		return nil, err
	}
	forecasts, err := snapshot.Forecasts(ctx)
	if err != nil {
		return nil, err
	}
	d := &doctor{Snapshot: snapshot, client: c, metadata: metadataClient, forecasts: forecasts, reopen: open}
	diagnosis := &Diagnosis{Settings: snapshot.Controller.Source, Healthy: true}
	for _, step := range []struct {
		name, okSummary string
		run             func(context.Context, *Check) error
	}{
		{"crd", "The CRDs are installed", d.checkCRD},
		{"controller", "A controller is running", d.checkController},
		{"rbac", "The controller has every right that it needs", d.checkRBAC},
		{"admission", "The admission policies and their bindings are installed", d.checkAdmission},
		{"argocd", "Argo CD is installed", d.checkArgoCD},
		{"clusters", "Berth is connected to each cluster that it serves", d.checkClusters},
		{"apis", "Every API group answers", d.checkAPIs},
		{"applicationsets", "No template's finalizers get in the way", d.checkAppSets},
		{"projects", "The project of each managed Application permits what Berth does for it", d.checkProjects},
		{"applications", "Berth refuses no Application", d.checkApplications},
		{"rules", "Every rule is valid, and no copy is failing", d.checkRules},
		{"pods", "No Pod fails to pull for lack of a pull secret of Berth's", d.checkPods},
		{"namespaces", "No namespace is stuck or has a mark that cannot be read", d.checkNamespaces},
		{"sleep", "Nothing holds up a sleep or a wake", d.checkSleep},
	} {
		check := Check{Name: step.name, Result: OK, Summary: step.okSummary, Findings: []Finding{}}
		if err := step.run(ctx, &check); err != nil {
			return nil, err
		}
		if len(check.Findings) > 0 {
			check.Result = Failed
			check.Summary = ""
			diagnosis.Healthy = false
		}
		diagnosis.Checks = append(diagnosis.Checks, check)
	}
	rules := d.View.Hub.Rules
	diagnosis.Installed = d.isRunning || d.Controller.Deployment != nil || rules.HasCRD(v1alpha1.SecretSyncCRD) || rules.HasCRD(v1alpha1.NamespaceTemplateCRD)
	return diagnosis, nil
}
