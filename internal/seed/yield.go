package seed

import (
	"fmt"

	"github.com/berth-dev/berth/internal/plan"
)

// yieldToApplications gives up each copy whose key an Application uses for an object of its own.
func (p *planner) yieldToApplications() {
	p.yielded = p.deployedByApplications()
	for _, object := range sortedByKey(p.in.Objects) {
		if !object.IsCopy() || object.DeletionTimestamp != nil {
			continue
		}
		if object.AppliedByArgoCD && p.yielded[object.Key()] == "" {
			p.yielded[object.Key()] = "Argo CD"
		}
		if deployer := p.yielded[object.Key()]; deployer != "" {
			p.yield(object, deployer)
		}
	}
}

// yield deletes an untouched copy, whose type could stand in Argo CD's way. One that
// has been written over belongs to the Application by now, and only loses Berth's marks.
func (p *planner) yield(object *Object, deployer string) {
	// A manifest can list the name and never be synced. Until it is, the marks go on guarding the values.
	if (object.IsGenerated() || object.isKept()) && !object.AppliedByArgoCD {
		return
	}
	reason := deployer + " deploys a " + object.Kind.Kind + " of this name"
	output, _ := OutputAt(p.Rules.Get(object.Rule()), object.Key())
	output, _ = output.In(p.place())
	hasOtherData := output.Content != nil && !object.Holds(output.Content)
	if !object.AppliedByArgoCD && !hasOtherData && object.mayDelete() {
		p.write(deletion(object, reason))
		return
	}
	p.write(Action{
		Write: plan.Write{Verb: DisownCopy, Object: object.reference(), Reason: reason},
		Copy:  object, Rules: []string{object.Rule()}, Copied: output.Content,
	})
}

func yieldedMessage(key Key, deployer string) string {
	return fmt.Sprintf("%s deploys %s %s itself, so Berth leaves it alone; take it out of the manifests, or use another target name",
		deployer, key.Kind, key.Name)
}
