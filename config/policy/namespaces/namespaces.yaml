# Berth deletes and seeds namespaces by these marks, so the right to edit a
# Namespace must not be enough to set them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-namespaces
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      # A write to either subresource can change the metadata too.
      resources: [namespaces, namespaces/status, namespaces/finalize]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: a-mark-changes
    expression: >-
      ['berth.dev/record', 'berth.dev/adopt', 'berth.dev/expires', 'berth.dev/protected', 'berth.dev/isolated'].exists(key,
      oldObject == null
      ? object.metadata.?labels[?key].hasValue() || object.metadata.?annotations[?key].hasValue()
      : object.metadata.?labels[?key] != oldObject.metadata.?labels[?key] ||
      object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
  variables:
  # The labels and the annotations, before and after the write.
  - name: before
    expression: >-
      oldObject == null ? [{}, {}] : [oldObject.metadata.?labels.orValue({}), oldObject.metadata.?annotations.orValue({})]
  - name: after
    expression: >-
      [object.metadata.?labels.orValue({}), object.metadata.?annotations.orValue({})]
  # With no namespace and no name, so that neither a RoleBinding nor a right to one Namespace counts.
  - name: trusted
    expression: authorizer.group('').resource('namespaces').check('delete').allowed()
  validations:
  - expression: >-
      [0, 1].all(i, variables.after[i][?'berth.dev/record'] == variables.before[i][?'berth.dev/record']) ||
      variables.trusted
    message: >-
      berth.dev/record tells Berth whether to delete this namespace, so only someone who may delete Namespaces
      cluster-wide can add, change or remove it; leave it as it is (use apply or patch, not replace)
    reason: Forbidden
  # It comes off whole or not at all, since a "false" in one place overrides a "true" in the other.
  - expression: >-
      [0, 1].all(i, variables.after[i][?'berth.dev/adopt'] == variables.before[i][?'berth.dev/adopt']) ||
      variables.after.all(marks, !('berth.dev/adopt' in marks)) ||
      variables.trusted
    message: >-
      berth.dev/adopt lets Berth delete this namespace, so only someone who may delete Namespaces
      cluster-wide can add or change it; ask a cluster administrator
    reason: Forbidden
  # This too, since the later of the two times counts.
  - expression: >-
      [0, 1].all(i, variables.after[i][?'berth.dev/expires'] == variables.before[i][?'berth.dev/expires']) ||
      variables.after.all(marks, !('berth.dev/expires' in marks)) ||
      variables.trusted
    message: >-
      berth.dev/expires has Berth delete this namespace, so only someone who may delete Namespaces
      cluster-wide can add or change it; ask a cluster administrator
    reason: Forbidden
  - expression: >-
      [0, 1].all(i, !('berth.dev/protected' in variables.before[i]) ||
      variables.after[i][?'berth.dev/protected'] == variables.before[i][?'berth.dev/protected']) ||
      variables.trusted
    message: >-
      berth.dev/protected keeps Berth from deleting this namespace, so only someone who may delete Namespaces
      cluster-wide can change or remove it; leave it as it is, or ask a cluster administrator
    reason: Forbidden
  - expression: >-
      [0, 1].all(i, !('berth.dev/isolated' in variables.before[i]) ||
      variables.after[i][?'berth.dev/isolated'] == variables.before[i][?'berth.dev/isolated']) ||
      variables.trusted
    message: >-
      berth.dev/isolated keeps shared Secrets out of this namespace, so only someone who may delete Namespaces
      cluster-wide can change or remove it; leave it as it is, or ask a cluster administrator
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-namespaces
spec:
  policyName: berth-namespaces
  validationActions: [Deny]
