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
    expression: >-
      has(object.spec.objects) ? dyn(object.spec.objects) : dyn([])
  # Each as GROUP/RESOURCE. CEL cannot ask discovery, so the resource is the kind's usual plural.
  # For a kind with another plural, only a right to all resources of the group passes.
  - name: resources
    expression: >-
      variables.objects.map(o, [string(o.apiVersion), string(o.kind).lowerAscii()]).map(o,
      (o[0].contains('/') ? o[0].split('/')[0] : '') + '/' +
      (o[1].matches('[^aeiou]y$') ? o[1].substring(0, size(o[1]) - 1) + 'ies' : o[1].matches('(s|x|ch|sh)$') ? o[1] + 'es' : o[1] + 's')) +
      (has(object.spec.generatedSecrets) && size(object.spec.generatedSecrets) > 0 ? ['/secrets'] : [])
  - name: rbac
    expression: variables.objects.filter(o, string(o.apiVersion).startsWith('rbac.authorization.k8s.io/'))
  # Each as VERB/GROUP/RESOURCE/NAME. Taking an object over changes it, and can replace it.
  - name: rights
    expression: >-
      variables.resources.map(r, 'create/' + r + '/') +
      (has(object.spec.adoptExisting) && object.spec.adoptExisting
      ? variables.resources.map(r, 'update/' + r + '/') + variables.resources.map(r, 'delete/' + r + '/') : []) +
      variables.rbac.filter(o, o.kind == 'Role').map(o, 'escalate/rbac.authorization.k8s.io/roles/') +
      variables.rbac.filter(o, has(o.roleRef) && has(o.roleRef.kind) && has(o.roleRef.name)).map(o,
      'bind/rbac.authorization.k8s.io/' + (o.roleRef.kind == 'Role' ? 'roles/' : 'clusterroles/') + string(o.roleRef.name))
  # Those of rights, which has fewer than 200 entries. Kubernetes 1.31 has no function for a range.
  - name: indexes
    expression: >-
      [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19].map(tens, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map(ones, string(10 * tens + ones)).join(','))
      .join(',').split(',').map(i, int(i)).filter(i, i < size(variables.rights))
  # The rights without repeats, each as [verb, group, resource, name].
  - name: needs
    expression: >-
      variables.indexes.filter(i, variables.rights.indexOf(variables.rights[i]) == i).map(i, variables.rights[i].split('/', 4))
  - name: access
    expression: variables.needs.map(n, authorizer.group(n[1]).resource(n[2]).name(n[3]))
  - name: refusals
    expression: >-
      variables.needs.map(n, 'you may not ' + n[0] + ' ' + n[2] + (n[3] == '' ? '' : ' ' + n[3]) +
      ' in all namespaces, so you may not have Berth do so; ask for that right, or have someone who holds it write this NamespaceTemplate')
  - name: mayDoAnything
    expression: authorizer.group('*').resource('*').check('*').allowed()
  # A loop would run over the cost limit of one expression at its third check, and more checks over that of a policy.
  validations:
  - expression: variables.mayDoAnything || size(variables.needs) <= 24
    message: this template needs more than the 24 different rights that Berth's policy can check; split it, or have a cluster administrator write it
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 0 || variables.access[0].check(variables.needs[0][0]).allowed()
    messageExpression: variables.refusals[0]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 1 || variables.access[1].check(variables.needs[1][0]).allowed()
    messageExpression: variables.refusals[1]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 2 || variables.access[2].check(variables.needs[2][0]).allowed()
    messageExpression: variables.refusals[2]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 3 || variables.access[3].check(variables.needs[3][0]).allowed()
    messageExpression: variables.refusals[3]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 4 || variables.access[4].check(variables.needs[4][0]).allowed()
    messageExpression: variables.refusals[4]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 5 || variables.access[5].check(variables.needs[5][0]).allowed()
    messageExpression: variables.refusals[5]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 6 || variables.access[6].check(variables.needs[6][0]).allowed()
    messageExpression: variables.refusals[6]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 7 || variables.access[7].check(variables.needs[7][0]).allowed()
    messageExpression: variables.refusals[7]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 8 || variables.access[8].check(variables.needs[8][0]).allowed()
    messageExpression: variables.refusals[8]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 9 || variables.access[9].check(variables.needs[9][0]).allowed()
    messageExpression: variables.refusals[9]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 10 || variables.access[10].check(variables.needs[10][0]).allowed()
    messageExpression: variables.refusals[10]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 11 || variables.access[11].check(variables.needs[11][0]).allowed()
    messageExpression: variables.refusals[11]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 12 || variables.access[12].check(variables.needs[12][0]).allowed()
    messageExpression: variables.refusals[12]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 13 || variables.access[13].check(variables.needs[13][0]).allowed()
    messageExpression: variables.refusals[13]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 14 || variables.access[14].check(variables.needs[14][0]).allowed()
    messageExpression: variables.refusals[14]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 15 || variables.access[15].check(variables.needs[15][0]).allowed()
    messageExpression: variables.refusals[15]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 16 || variables.access[16].check(variables.needs[16][0]).allowed()
    messageExpression: variables.refusals[16]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 17 || variables.access[17].check(variables.needs[17][0]).allowed()
    messageExpression: variables.refusals[17]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 18 || variables.access[18].check(variables.needs[18][0]).allowed()
    messageExpression: variables.refusals[18]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 19 || variables.access[19].check(variables.needs[19][0]).allowed()
    messageExpression: variables.refusals[19]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 20 || variables.access[20].check(variables.needs[20][0]).allowed()
    messageExpression: variables.refusals[20]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 21 || variables.access[21].check(variables.needs[21][0]).allowed()
    messageExpression: variables.refusals[21]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 22 || variables.access[22].check(variables.needs[22][0]).allowed()
    messageExpression: variables.refusals[22]
    reason: Forbidden
  - expression: variables.mayDoAnything || size(variables.needs) <= 23 || variables.access[23].check(variables.needs[23][0]).allowed()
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
