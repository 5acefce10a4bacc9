package argocd

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

// SettingsName is the ConfigMap that holds Argo CD's settings.
const SettingsName = "argocd-cm"

const (
	globalProjectsKey   = "globalProjects"
	inClusterEnabledKey = "cluster.inClusterEnabled"
	impersonationKey    = "application.sync.impersonation"
)

// Settings is what Berth reads of argocd-cm. The zero value stands for no ConfigMap.
type Settings struct {
	globalProjects    []globalProject
	inClusterDisabled bool
	// impersonationIsOptional says that Argo CD uses its own credentials where a project names no account.
	impersonates, impersonationIsOptional bool
	// globalProjectsErr refuses every Application: the limits that were meant are unknown.
	globalProjectsErr error
}

// globalProject adds its limits to each project that the selector matches.
type globalProject struct {
	name     string
	selector labels.Selector
}

// SettingsFromConfigMap reads argocd-cm, which may be nil. A value that cannot
// be read is remembered, and Permit names it.
func SettingsFromConfigMap(configMap *corev1.ConfigMap) Settings {
	if configMap == nil {
		return Settings{}
	}
	// To Argo CD every other spelling means enabled.
	settings := Settings{inClusterDisabled: configMap.Data[inClusterEnabledKey] == "false"}
	settings.impersonates = configMap.Data[impersonationKey+".enabled"] == "true"
	settings.impersonationIsOptional = configMap.Data[impersonationKey+".enforced"] == "false"
	settings.globalProjects, settings.globalProjectsErr = parseGlobalProjects(configMap.Data[globalProjectsKey])
	return settings
}

func parseGlobalProjects(text string) ([]globalProject, error) {
	var entries []struct {
		ProjectName   string               `json:"projectName"`
		LabelSelector metav1.LabelSelector `json:"labelSelector"`
	}
	if err := yaml.Unmarshal([]byte(text), &entries); err != nil {
		return nil, err
	}
	var projects []globalProject
	for _, entry := range entries {
		selector, err := metav1.LabelSelectorAsSelector(&entry.LabelSelector)
		if err != nil {
			return nil, fmt.Errorf("labelSelector of %s: %w", entry.ProjectName, err)
		}
		projects = append(projects, globalProject{name: entry.ProjectName, selector: selector})
	}
	return projects, nil
}
