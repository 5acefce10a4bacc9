package argocd

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/parse"
)

const (
	// ParametersName is the ConfigMap that holds the flags of Argo CD's programs.
	ParametersName = "argocd-cmd-params-cm"
	// SkipReconcileAnnotation makes Argo CD leave an Application alone.
	SkipReconcileAnnotation = "argocd.argoproj.io/skip-reconcile"

	applicationNamespacesKey = "application.namespaces"
)

// Parameters is what Berth reads of argocd-cmd-params-cm. The zero value stands for no ConfigMap.
type Parameters struct {
	// limitsNamespaces is false if the key is absent. Argo CD may then have the list as a flag.
	limitsNamespaces      bool
	applicationNamespaces []string
}

// ParametersFromConfigMap reads argocd-cmd-params-cm.
func ParametersFromConfigMap(configMap *corev1.ConfigMap) Parameters {
	list, isSet := configMap.Data[applicationNamespacesKey]
	parameters := Parameters{limitsNamespaces: isSet}
	for pattern := range strings.SplitSeq(list, ",") {
		parameters.applicationNamespaces = append(parameters.applicationNamespaces, strings.TrimSpace(pattern))
	}
	return parameters
}

func (p Parameters) admit(namespace string) bool {
	matched, _ := matchNamespacePatterns(p.applicationNamespaces, namespace)
	return matched || !p.limitsNamespaces
}

// IgnoreReason says why this Argo CD does not reconcile an Application, or is empty if it does.
func (config *Config) IgnoreReason(app *Application) string {
	switch other := app.Status.ControllerNamespace; {
	case skipsReconcile(&app.ObjectMeta):
		return "Argo CD does not reconcile an Application with " + SkipReconcileAnnotation + "; take that annotation off"
	case app.Namespace != config.Namespace && !config.Parameters.admit(app.Namespace):
		reason := fmt.Sprintf("Argo CD ignores Applications in namespace %q; add it to %s in %s",
			app.Namespace, applicationNamespacesKey, ParametersName)
		if _, problem := matchNamespacePatterns(config.Parameters.applicationNamespaces, app.Namespace); problem != "" {
			reason += ", where " + problem
		}
		return reason
	case other != "" && other != config.Namespace:
		return fmt.Sprintf("the Application belongs to the Argo CD in namespace %s, and Berth serves only the one in %q; "+
			"take Berth's label off it, or correct --argocd-namespace",
			parse.Quote(other), config.Namespace)
	}
	return ""
}

func skipsReconcile(object *metav1.ObjectMeta) bool {
	text := object.Annotations[SkipReconcileAnnotation]
	asArgoCDReadsIt, _ := strconv.ParseBool(text)
	asMeant, _ := parse.Bool(text)
	return asArgoCDReadsIt || asMeant
}

// MayDeployHere reports whether an Application's destination is this cluster, or
// could be. A cluster's name means nothing outside the Argo CD that gave it, so
// it rules nothing out for an Application that may belong to another one.
func (config *Config) MayDeployHere(app *Application) bool {
	if locality, _ := config.Locate(app.Spec.Destination); locality != Remote {
		return true
	}
	if server, _ := config.serverOf(app.Spec.Destination); config.site.mayBeReachedAt(server) {
		return true
	}
	return app.Spec.Destination.Name != "" && config.mayBelongElsewhere(app)
}

func (config *Config) mayBelongElsewhere(app *Application) bool {
	if controller := app.Status.ControllerNamespace; controller != "" {
		return controller != config.Namespace
	}
	project := config.Projects[app.Project()]
	admitted := project != nil && project.Spec.admitsApplicationsIn(app.Namespace) && config.Parameters.admit(app.Namespace)
	return app.Namespace != config.Namespace && !admitted
}
