# Berth writes a template's objects with its own rights, so its author must have
# the right to write them too, in every namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-templates
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [berth.dev]
      apiVersions: ["*"]
      resources: [namespacetemplates]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: spec-is-new-or-changed
    expression: oldObject == null || object.spec != oldObject.spec
  variables:
  - name: objects
    expression: object.spec.?objects.orValue([])
  # The first object of each kind. Kubernetes 1.31 has no function that drops repeats.
  - name: kinds
    expression: >-
      variables.objects.filter(o, o == variables.objects.filter(p, p.apiVersion == o.apiVersion && p.kind == o.kind)[0])
  # Each as [group, resource]. CEL cannot ask discovery, so the resource is the kind's usual plural.
  # For a kind with another plural, only a right to all resources of the group passes.
  - name: resources
    expression: >-
      variables.kinds.map(o, [string(o.apiVersion), string(o.kind).lowerAscii()]).map(k, [
      k[0].contains('/') ? k[0].split('/')[0] : '',
      k[1].matches('[^aeiou]y$') ? k[1].substring(0, size(k[1]) - 1) + 'ies' : k[1] + (k[1].matches('(s|x|ch|sh)$') ? 'es' : 's')
      ]) + (size(object.spec.?generatedSecrets.orValue([])) > 0 ? [['', 'secrets']] : [])
  # Taking an object over changes it, and can replace it.
  - name: adopted
    expression: variables.resources.filter(r, object.spec.?adoptExisting.orValue(false) == true)
  - name: bindings
    expression: variables.objects.filter(o, o.kind == 'RoleBinding' && string(o.apiVersion).startsWith('rbac.authorization.k8s.io/'))
  # Each as [resource, name], without repeats. A binding that names no role needs the right to bind any.
  - name: boundRoles
    expression: >-
      variables.bindings.filter(o, o == variables.bindings.filter(p, p.?roleRef == o.?roleRef)[0]).map(o,
      [o.?roleRef.?kind.orValue('') == 'Role' ? 'roles' : 'clusterroles', string(o.?roleRef.?name.orValue(''))])
  # The rights to check, each as [verb, group, resource, name].
  - name: needs
    expression: >-
      variables.resources.map(r, ['create', r[0], r[1], '']) +
      variables.adopted.map(r, ['update', r[0], r[1], '']) +
      variables.adopted.map(r, ['delete', r[0], r[1], '']) +
      variables.resources.filter(r, r == ['rbac.authorization.k8s.io', 'roles']).map(r, ['escalate', r[0], r[1], '']) +
      variables.boundRoles.map(r, ['bind', 'rbac.authorization.k8s.io', r[0], r[1]])
  # A cluster administrator has them all. This is apart from needs, since a message cannot use the authorizer.
  - name: checks
    expression: >-
      authorizer.group('*').resource('*').check('*').allowed() ? 0 : size(variables.needs)
  - name: access
    expression: variables.needs.map(n, authorizer.group(n[1]).resource(n[2]).name(n[3]))
  - name: refusals
    expression: >-
      variables.needs.map(n, 'you may not ' + n[0] + ' ' + n[2] + (n[1] == '' ? '' : '.' + n[1]) + (n[3] == '' ? '' : '/' + n[3]) +
      ' in all namespaces, so you may not have Berth do so; ask for that right, or have someone who holds it write this NamespaceTemplate')
  # A loop would run over the cost limit of one expression at its third check, and a few more checks over that of a policy.
  validations:
  - expression: variables.checks <= 24
    message: this template needs more than the 24 different rights that Berth's policy can check; split it, or have a cluster administrator write it
    reason: Forbidden
  - expression: variables.checks <= 0 || variables.access[0].check(variables.needs[0][0]).allowed()
    messageExpression: variables.refusals[0]
    reason: Forbidden
  - expression: variables.checks <= 1 || variables.access[1].check(variables.needs[1][0]).allowed()
    messageExpression: variables.refusals[1]
    reason: Forbidden
  - expression: variables.checks <= 2 || variables.access[2].check(variables.needs[2][0]).allowed()
    messageExpression: variables.refusals[2]
    reason: Forbidden
  - expression: variables.checks <= 3 || variables.access[3].check(variables.needs[3][0]).allowed()
    messageExpression: variables.refusals[3]
    reason: Forbidden
  - expression: variables.checks <= 4 || variables.access[4].check(variables.needs[4][0]).allowed()
    messageExpression: variables.refusals[4]
    reason: Forbidden
  - expression: variables.checks <= 5 || variables.access[5].check(variables.needs[5][0]).allowed()
    messageExpression: variables.refusals[5]
    reason: Forbidden
  - expression: variables.checks <= 6 || variables.access[6].check(variables.needs[6][0]).allowed()
    messageExpression: variables.refusals[6]
    reason: Forbidden
  - expression: variables.checks <= 7 || variables.access[7].check(variables.needs[7][0]).allowed()
    messageExpression: variables.refusals[7]
    reason: Forbidden
  - expression: variables.checks <= 8 || variables.access[8].check(variables.needs[8][0]).allowed()
    messageExpression: variables.refusals[8]
    reason: Forbidden
  - expression: variables.checks <= 9 || variables.access[9].check(variables.needs[9][0]).allowed()
    messageExpression: variables.refusals[9]
    reason: Forbidden
  - expression: variables.checks <= 10 || variables.access[10].check(variables.needs[10][0]).allowed()
    messageExpression: variables.refusals[10]
    reason: Forbidden
  - expression: variables.checks <= 11 || variables.access[11].check(variables.needs[11][0]).allowed()
    messageExpression: variables.refusals[11]
    reason: Forbidden
  - expression: variables.checks <= 12 || variables.access[12].check(variables.needs[12][0]).allowed()
    messageExpression: variables.refusals[12]
    reason: Forbidden
  - expression: variables.checks <= 13 || variables.access[13].check(variables.needs[13][0]).allowed()
    messageExpression: variables.refusals[13]
    reason: Forbidden
  - expression: variables.checks <= 14 || variables.access[14].check(variables.needs[14][0]).allowed()
    messageExpression: variables.refusals[14]
    reason: Forbidden
  - expression: variables.checks <= 15 || variables.access[15].check(variables.needs[15][0]).allowed()
    messageExpression: variables.refusals[15]
    reason: Forbidden
  - expression: variables.checks <= 16 || variables.access[16].check(variables.needs[16][0]).allowed()
    messageExpression: variables.refusals[16]
    reason: Forbidden
  - expression: variables.checks <= 17 || variables.access[17].check(variables.needs[17][0]).allowed()
    messageExpression: variables.refusals[17]
    reason: Forbidden
  - expression: variables.checks <= 18 || variables.access[18].check(variables.needs[18][0]).allowed()
    messageExpression: variables.refusals[18]
    reason: Forbidden
  - expression: variables.checks <= 19 || variables.access[19].check(variables.needs[19][0]).allowed()
    messageExpression: variables.refusals[19]
    reason: Forbidden
  - expression: variables.checks <= 20 || variables.access[20].check(variables.needs[20][0]).allowed()
    messageExpression: variables.refusals[20]
    reason: Forbidden
  - expression: variables.checks <= 21 || variables.access[21].check(variables.needs[21][0]).allowed()
    messageExpression: variables.refusals[21]
    reason: Forbidden
  - expression: variables.checks <= 22 || variables.access[22].check(variables.needs[22][0]).allowed()
    messageExpression: variables.refusals[22]
    reason: Forbidden
  - expression: variables.checks <= 23 || variables.access[23].check(variables.needs[23][0]).allowed()
    messageExpression: variables.refusals[23]
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-templates
spec:
  policyName: berth-templates
  validationActions: [Deny]
