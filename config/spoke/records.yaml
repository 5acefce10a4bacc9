# An older Berth on this cluster cannot read the hub's records, and would write over one when a local
# Application claims the namespace. This is a policy of its own, since installing that Berth replaces berth-namespaces.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-hub-records
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      # A write to either subresource can change the metadata too.
      resources: [namespaces, namespaces/status, namespaces/finalize]
      operations: [UPDATE]
  # Who may add or remove a record is left to berth-namespaces.
  matchConditions:
  - name: a-record-is-replaced
    expression: >-
      [oldObject, object].all(ns, ns.metadata.?annotations[?'berth.dev/record'].hasValue()) &&
      object.metadata.annotations['berth.dev/record'] != oldObject.metadata.annotations['berth.dev/record']
  variables:
  # The field that names the installation, or "". CEL cannot parse JSON, but Berth writes it without spaces.
  - name: before
    expression: >-
      oldObject.metadata.annotations['berth.dev/record'].find('"installation":"[^"]+"')
  - name: after
    expression: >-
      object.metadata.annotations['berth.dev/record'].find('"installation":"[^"]+"')
  validations:
  - expression: variables.before == '' || variables.after == variables.before
    message: >-
      berth.dev/record belongs to the Berth of another cluster, and a new record must name the same installation;
      use another namespace, or stop that Berth from claiming this one and remove the annotation
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-hub-records
spec:
  policyName: berth-hub-records
  validationActions: [Deny]
