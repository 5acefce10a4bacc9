package seed

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// target is one output of a rule, with the rule's Match.
type target struct {
	Match
	rule.Output
}

func (t target) key() Key { return KeyOf(t.Output) }

// planRule plans what one rule writes. Rules come in order of precedence, so the first to target a key gets it.
func (p *planner) planRule(r *rule.Rule) {
	match := p.match(r)
	writable := p.isWritable(r)
	if match.Targets && r.Template != nil {
		p.reportTemplate(r)
	}
	for output := range r.Outputs() {
		if !writable {
			output.Content = nil
		}
		var err error
		existing := p.objectAs(output)
		if match.Targets || existing != nil {
			output, err = output.In(p.place())
		}
		if err != nil && match.Targets {
			message := fmt.Sprintf("%s %s is invalid with this namespace's values: %v", output.Kind.Kind, output.Name, err)
			p.report(CopyStatus{Rule: r.ID, State: Failed, Reason: v1alpha1.ReasonInvalidObject, Message: message})
		}
		p.planTarget(target{Match: match, Output: output}, existing)
	}
}

func (p *planner) place() rule.Place {
	return rule.Place{Namespace: p.Name, Cluster: p.Cluster.Name}
}

func (p *planner) planTarget(t target, existing *Object) {
	r, key := t.Rule, t.key()
	if !t.Targets {
		p.reserveIfInDoubt(t, existing)
		return
	}
	rival := p.rival(t, existing)
	switch {
	case p.yielded[key] != "":
		p.reportConflict(r, yieldedMessage(key, p.yielded[key]))
	case r.Withdrawn():
		p.reportStalled(r, nil)
	case rival != nil:
		p.reportConflict(r, fmt.Sprintf("the older rule %s writes %s %s here; give one of them another target name",
			rival.ID, key.Kind, key.Name))
	case t.Content == nil:
		p.winners[key] = t
		p.reportStalled(r, existing)
	case existing == nil && p.in.DeletionLikely:
		// The copy may have been removed for the deletion, and must not come back.
	case existing != nil && existing.IsGenerated() && t.Content.Generate == nil:
		p.reportConflict(r, existing.String()+" here holds generated values, and is never written over; delete it, or use another target name")
	case existing != nil && existing.isKept() && r.Template == nil:
		p.reportConflict(r, fmt.Sprintf("%s here is from %s, and is never written over, since %s; delete it, or use another target name",
			existing, existing.Rule(), existing.WhyNeverDeleted()))
	case t.Content.Generate != nil && existing.isSharedCopy() && p.whyObsolete(existing) == "" && !p.adoptsValuesOf(t, existing):
		p.reportConflict(r, fmt.Sprintf("%s here is a copy from %s, whose values may be in use; use another name. "+
			"Once that rule is gone, adoptExisting keeps the values of a retained copy", existing, existing.Rule()))
	default:
		p.winners[key] = t
		p.serve(t, existing)
	}
}

// serve writes a rule's copy, unless another object is in the way.
func (p *planner) serve(t target, existing *Object) {
	if t.CreateOnly && existing != nil && existing.DeletionTimestamp == nil && !existing.isSharedCopy() {
		p.keepAsItIs(t, existing)
		return
	}
	if conflict := p.conflict(t.Rule, existing); conflict != "" {
		p.reportConflict(t.Rule, conflict)
		return
	}
	keepsValues := t.Content.Generate != nil && existing != nil && (!existing.isSharedCopy() || p.adoptsValuesOf(t, existing))
	// No cache has the values of a Secret that is yet to be taken over.
	lacksValues := keepsValues && len(t.Content.Generate.StringData) > 0 && !existing.IsGenerated() && existing.Data == nil
	if existing != nil && existing.MetadataOnly || lacksValues {
		p.plan.NeedsWhole = append(p.plan.NeedsWhole, existing.Key())
		p.report(CopyStatus{
			Rule: t.Rule.ID, State: Failed, Reason: v1alpha1.ReasonWriteFailed,
			Message: fmt.Sprintf("Berth cannot read %s, and so cannot update it", existing),
		})
		return
	}
	if existing == nil && t.Content.Generate != nil && p.AwaitsBackup() {
		p.RequeueAt(p.BackupDeadline(), plan.Normal)
		p.report(CopyStatus{
			Rule: t.Rule.ID, State: Failed, Reason: v1alpha1.ReasonAwaitingRestore,
			Message: fmt.Sprintf("Secret %s is not generated %s. Restore the Secret by then, or it gets new values", t.Name, p.DescribeBackupWait()),
		})
		return
	}
	if keepsValues {
		if fault := generatedFault(t.Content.Generate, existing); fault != "" {
			p.reportConflict(t.Rule, fault)
			return
		}
	}
	w := p.copyWrite(t, existing)
	if w.Verb == ReplaceCopy && t.Rule.Template != nil && t.Content.Generate == nil && existing.WhyNeverReplaced() != "" {
		p.report(CopyStatus{
			Rule: t.Rule.ID, State: Failed, Reason: v1alpha1.ReasonInvalidObject,
			Message: existing.String() + " is immutable: " + NotReplacedAdvice(existing.WhyNeverReplaced()),
		})
		return
	}
	p.report(CopyStatus{Rule: t.Rule.ID, State: Synced})
	if w.Verb != "" {
		p.write(w)
	}
	p.served = append(p.served, t)
}

// reserveIfInDoubt keeps younger rules off the key of a copy whose rule may still target the namespace.
func (p *planner) reserveIfInDoubt(t target, existing *Object) {
	r := t.Rule
	if existing == nil || !existing.IsCopy() || existing.Rule() != r.ID {
		return
	}
	if _, taken := p.winners[t.key()]; taken || !p.matchInDoubt(r) || r.Withdrawn() {
		return
	}
	p.winners[t.key()] = t
	// A rule is not Ready while a suspended claim holds its rotation back.
	if p.AnyClaimSuspended() && t.Content != nil && !t.CreateOnly && !existing.Holds(t.Content) {
		p.report(CopyStatus{
			Rule: r.ID, State: Failed, Reason: v1alpha1.ReasonClaimSuspended,
			Message: fmt.Sprintf("%s is out of date, and stays so while its Application's claim is suspended; see that Application's Events", existing),
		})
	}
}

// rival is another rule that takes precedence for a key, or nil.
func (p *planner) rival(t target, existing *Object) *rule.Rule {
	if winner, taken := p.winners[t.key()]; taken {
		return winner.Rule
	}
	// After a restart, only the copy in place tells which of two rules of the same second came first.
	if existing == nil || !existing.IsCopy() || existing.Rule() == t.Rule.ID {
		return nil
	}
	other := p.Rules.Get(existing.Rule())
	_, sameTarget := OutputAt(other, t.key())
	if sameTarget && other.Created.Equal(t.Rule.Created) && !other.Withdrawn() && p.match(other).Targets {
		return other
	}
	return nil
}

// report gives a rule one status, however many objects it writes: that of the first to fail, or else the worst.
func (p *planner) report(status CopyStatus) {
	last := len(p.plan.Copies) - 1
	switch {
	case last < 0 || p.plan.Copies[last].Rule != status.Rule:
		p.plan.Copies = append(p.plan.Copies, status)
	case p.plan.Copies[last].State != Failed && status.State != Synced:
		p.plan.Copies[last] = status
	}
}

// reportStalled also tells the Applications, if the namespace goes without the object. The rule's own status has the fault.
func (p *planner) reportStalled(r *rule.Rule, existing *Object) {
	p.report(CopyStatus{Rule: r.ID, State: Stalled})
	if existing != nil || r.Problem == nil {
		return
	}
	for _, app := range p.seededFor {
		if app.Live() {
			p.Advise(app.Reference(), v1alpha1.ReasonNotSeeded, fmt.Sprintf("Namespace %s lacks what rule %s writes: %s", p.Name, r.ID, r.Problem.Message))
		}
	}
}

func (p *planner) reportConflict(r *rule.Rule, message string) {
	p.report(CopyStatus{Rule: r.ID, State: Failed, Reason: v1alpha1.ReasonConflict, Message: message})
}

// conflict says why a rule may not write over an existing object, or is empty.
func (p *planner) conflict(r *rule.Rule, existing *Object) string {
	if existing == nil {
		return ""
	}
	var problem string
	switch {
	case existing.DeletionTimestamp != nil:
		problem = "is being deleted and waits for its finalizers"
	case existing.IsCopy():
		return ""
	case existing.isForeignCopy():
		problem = "here is another Berth's copy, and is never written; exclude the namespace from one of the two rules, or use another target name"
	case slices.ContainsFunc(p.Rules.Rules, func(other *rule.Rule) bool { return p.isSourceOf(other, existing.Key()) }):
		problem = "here is the source of another rule, and is never written; exclude the namespace or use another target name"
	case belongsToKubernetesOrArgoCD(existing):
		problem = "here belongs to Kubernetes or Argo CD, and is never taken over; use another target name"
	case existing.AppliedByArgoCD && (r.Template != nil || r.ToConfigMap):
		return yieldedMessage(existing.Key(), "Argo CD")
	case r.ToConfigMap && p.ProtectionReason() != "":
		problem = "exists in a protected namespace, where it may configure the cluster, and is never taken over; use another target name"
	case r.Adopt == rule.AdoptAny, r.Adopt == rule.AdoptDeckhouse && (existing.MetadataOnly || existing.isDeckhouseCopy()):
		return ""
	case r.Template != nil:
		problem = "exists and Berth did not make it; delete it, use another name, or take it over with adoptExisting"
	default:
		problem = "exists and Berth did not make it; delete it, use another target name, or take it over with a SecretSync's adoptExisting"
	}
	return existing.String() + " " + problem
}

func belongsToKubernetesOrArgoCD(object *Object) bool {
	isClusterCA := object.Key() == Key{Kind: rule.KindConfigMap, Name: "kube-root-ca.crt"}
	isArgoCDs := object.Labels[argocd.SecretTypeLabel] != "" || object.Labels["app.kubernetes.io/part-of"] == "argocd"
	return rule.IsToken(object.Type) || isClusterCA || isArgoCDs
}

// Holds reports whether the object has some content, its metadata aside.
func (o *Object) Holds(content *rule.Content) bool {
	switch {
	case content.Generate != nil:
		update, err := o.updateFor(content.Generate)
		return err == nil && maps.EqualFunc(update.Data, o.Data, bytes.Equal) && update.DerivedKeys == o.Annotations[v1alpha1.AnnotationDerivedKeys]
	case content.Manifest != nil && !manifest.IsOwnedWhole(o.Kind):
		return content.Manifest.IsMetBy(o.Body)
	}
	return o.Digest == content.Digest && (o.Immutable || !content.Immutable)
}

// copyWrite is the write that a rule's copy needs. It has no Verb if the copy is current.
func (p *planner) copyWrite(t target, existing *Object) Action {
	wanted, generates := p.wantedCopy(t, existing), t.Content.Generate != nil
	w := Action{
		Write: plan.Write{Object: wanted.reference()},
		Rules: []string{t.Rule.ID}, Copy: wanted, Content: t.Content, Before: existing, IsCreateOnly: t.CreateOnly,
	}
	switch {
	case existing == nil:
		w.Verb, w.Reason = CreateCopy, t.Why
	case generates && existing.isSharedCopy() && !p.adoptsValuesOf(t, existing):
		w.Verb, w.Reason = ReplaceCopy, "it is a copy of a shared Secret, and is to hold values of its own"
	case !generates && existing.Type != wanted.Type:
		w.Verb, w.Reason = ReplaceCopy, "its type differs, and a type cannot change"
	case !generates && existing.Immutable && existing.Digest != wanted.Digest:
		w.Verb, w.Reason = ReplaceCopy, "its data differs, and it is immutable"
	case !existing.IsCopy():
		w.Verb, w.Reason = UpdateCopy, "the rule takes it over"
	case !existing.Holds(t.Content) && t.Rule.Template != nil:
		w.Verb, w.Reason = UpdateCopy, "it differs from the template"
	case !existing.Holds(t.Content):
		w.Verb, w.Reason = UpdateCopy, "its data differs from the source's"
	case !sameMetadata(existing, wanted):
		w.Verb, w.Reason = UpdateCopy, "its labels, annotations or owner differ"
	}
	if w.Verb == ReplaceCopy {
		wanted.Immutable = t.Content.Immutable
	}
	if generates {
		// A forecast takes this for the stored Secret. The write makes the real values.
		update, _ := cmp.Or(existing, &Object{}).updateFor(t.Content.Generate)
		wanted.Data = update.Data
		SetDerivedKeys(&wanted.ObjectMeta, update.DerivedKeys)
	}
	return w
}
