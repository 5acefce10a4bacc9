package plan

import (
	"fmt"
	"slices"

	"github.com/berth-dev/berth/internal/argocd"
)

// deployedSecrets has, by name, the Secrets that an Application deploys into the
// namespace, each with that Application. Whoever writes an Application can write its
// status too, so it counts only where the AppProject permits Secrets.
func (p *pass) deployedSecrets() map[string]string {
	var deployed map[string]string
	for _, app := range p.otherUsers() {
		isSecretHere := func(r argocd.Resource) bool { return r.IsSecret() && r.Namespace == p.Name }
		if !slices.ContainsFunc(app.Status.Resources, isSecretHere) {
			continue
		}
		deployingHere := *app
		deployingHere.Spec.Destination.Namespace = p.Name
		if !p.Argo.Installation.Permit(&deployingHere).Secrets {
			continue
		}
		if deployed == nil {
			deployed = map[string]string{}
		}
		for _, resource := range app.Status.Resources {
			if isSecretHere(resource) {
				deployed[resource.Name] = "Application " + app.Namespace + "/" + app.Name
			}
		}
	}
	return deployed
}

// yieldToApplications gives up each copy whose name an Application uses for a Secret
// of its own. It returns all such names, each with who deploys the Secret.
func (p *pass) yieldToApplications() map[string]string {
	deployers := p.deployedSecrets()
	for _, secret := range p.sortedSecrets() {
		if !secret.IsCopy() || secret.DeletionTimestamp != nil {
			continue
		}
		if secret.AppliedByArgoCD && deployers[secret.Name] == "" {
			if deployers == nil {
				deployers = map[string]string{}
			}
			deployers[secret.Name] = "Argo CD"
		}
		if deployer := deployers[secret.Name]; deployer != "" {
			p.yield(secret, deployer)
		}
	}
	return deployers
}

// yield deletes an untouched copy, whose type could stand in Argo CD's way. One that
// has been written over is the Application's Secret by now, and only loses Berth's part.
func (p *pass) yield(secret *Secret, deployer string) {
	why := deployer + " deploys a Secret of this name"
	r := p.Rules.Get(secret.Rule())
	overwritten := secret.AppliedByArgoCD || r != nil && r.Content != nil && r.Content.Digest != secret.Digest
	if !overwritten && secret.deletable() {
		p.deleteCopy(secret, why)
		return
	}
	p.act(Action{Verb: DisownCopy, Object: secret.reference(), Secret: secret, Reason: why, Rules: []string{secret.Rule()}})
}

func yieldedNote(name, deployer string) string {
	return fmt.Sprintf("%s deploys Secret %s itself, so Berth leaves it alone; take it out of the manifests, or use another target name", deployer, name)
}
