# Berth reads sources with its own rights, so the author of a SecretSync must
# have the right to read them too. With adoptExisting Berth also writes over what
# others have made, so the author must have the right to do that, in every namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-sources
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [berth.dev]
      apiVersions: ["*"]
      resources: [secretsyncs]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: spec-is-new-or-changed
    expression: oldObject == null || object.spec != oldObject.spec
  variables:
  # Each source as [resource, namespace, name].
  - name: sources
    expression: >-
      has(object.spec.sources)
      ? object.spec.sources.map(s, has(s.secret)
      ? ['secrets', string(s.secret.namespace), string(s.secret.name)]
      : ['configmaps', string(s.configMap.namespace), string(s.configMap.name)])
      : [['secrets', string(object.spec.sourceNamespace), string(object.spec.sourceSecretName)]]
  - name: access
    expression: variables.sources.map(s, authorizer.group('').resource(s[0]).namespace(s[1]).name(s[2]))
  - name: refusals
    expression: >-
      variables.sources.map(s, 'you may not get ' + (s[0] == 'secrets' ? 'Secret ' : 'ConfigMap ') + s[1] + '/' + s[2] +
      ', so you may not share it; ask for that right, or have someone who holds it write this SecretSync')
  - name: adopts
    expression: object.spec.?adoptExisting.orValue(false) == true
  - name: targetResource
    expression: "object.spec.?targetKind.orValue('') == 'ConfigMap' ? 'configmaps' : 'secrets'"
  - name: targetAccess
    expression: authorizer.group('').resource(variables.targetResource)
  - name: adoptionRefusal
    expression: >-
      variables.targetResource + ' in all namespaces, so you may not set adoptExisting; ' +
      'drop that field, ask for that right, or have someone who holds it write this SecretSync'
  # A loop would run over the cost limit of one expression at its third check.
  validations:
  - expression: size(variables.sources) <= 16
    message: this policy checks at most 16 sources; install the policy and the CRD of the same release
  - expression: size(variables.sources) <= 0 || variables.access[0].check('get').allowed()
    messageExpression: variables.refusals[0]
    reason: Forbidden
  - expression: size(variables.sources) <= 1 || variables.access[1].check('get').allowed()
    messageExpression: variables.refusals[1]
    reason: Forbidden
  - expression: size(variables.sources) <= 2 || variables.access[2].check('get').allowed()
    messageExpression: variables.refusals[2]
    reason: Forbidden
  - expression: size(variables.sources) <= 3 || variables.access[3].check('get').allowed()
    messageExpression: variables.refusals[3]
    reason: Forbidden
  - expression: size(variables.sources) <= 4 || variables.access[4].check('get').allowed()
    messageExpression: variables.refusals[4]
    reason: Forbidden
  - expression: size(variables.sources) <= 5 || variables.access[5].check('get').allowed()
    messageExpression: variables.refusals[5]
    reason: Forbidden
  - expression: size(variables.sources) <= 6 || variables.access[6].check('get').allowed()
    messageExpression: variables.refusals[6]
    reason: Forbidden
  - expression: size(variables.sources) <= 7 || variables.access[7].check('get').allowed()
    messageExpression: variables.refusals[7]
    reason: Forbidden
  - expression: size(variables.sources) <= 8 || variables.access[8].check('get').allowed()
    messageExpression: variables.refusals[8]
    reason: Forbidden
  - expression: size(variables.sources) <= 9 || variables.access[9].check('get').allowed()
    messageExpression: variables.refusals[9]
    reason: Forbidden
  - expression: size(variables.sources) <= 10 || variables.access[10].check('get').allowed()
    messageExpression: variables.refusals[10]
    reason: Forbidden
  - expression: size(variables.sources) <= 11 || variables.access[11].check('get').allowed()
    messageExpression: variables.refusals[11]
    reason: Forbidden
  - expression: size(variables.sources) <= 12 || variables.access[12].check('get').allowed()
    messageExpression: variables.refusals[12]
    reason: Forbidden
  - expression: size(variables.sources) <= 13 || variables.access[13].check('get').allowed()
    messageExpression: variables.refusals[13]
    reason: Forbidden
  - expression: size(variables.sources) <= 14 || variables.access[14].check('get').allowed()
    messageExpression: variables.refusals[14]
    reason: Forbidden
  - expression: size(variables.sources) <= 15 || variables.access[15].check('get').allowed()
    messageExpression: variables.refusals[15]
    reason: Forbidden
  # Taking an object over changes it, and can replace it.
  - expression: "!variables.adopts || variables.targetAccess.check('create').allowed()"
    messageExpression: "'you may not create ' + variables.adoptionRefusal"
    reason: Forbidden
  - expression: "!variables.adopts || variables.targetAccess.check('update').allowed()"
    messageExpression: "'you may not update ' + variables.adoptionRefusal"
    reason: Forbidden
  - expression: "!variables.adopts || variables.targetAccess.check('delete').allowed()"
    messageExpression: "'you may not delete ' + variables.adoptionRefusal"
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-sources
spec:
  policyName: berth-sources
  validationActions: [Deny]
