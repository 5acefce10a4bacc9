# Whoever writes an EndpointSlice can lead a Service's requests to any address. Berth's may lead only to the waker.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-waker-slices
  labels:
    app.kubernetes.io/name: berth-waker
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice}
  matchConstraints:
    # This must stay a selector. A matchCondition would come after the search for params, and so deny every slice while that fails.
    objectSelector:
      matchLabels:
        endpointslice.kubernetes.io/managed-by: berth.dev
    resourceRules:
    - apiGroups: [discovery.k8s.io]
      apiVersions: [v1]
      resources: [endpointslices]
      operations: [CREATE, UPDATE]
  variables:
  - name: endpoints
    expression: "has(object.endpoints) && dyn(object.endpoints) != null ? object.endpoints : []"
  - name: wakers
    expression: "has(params.endpoints) && dyn(params.endpoints) != null ? params.endpoints : []"
  validations:
  - expression: authorizer.group('').resource('namespaces').check('delete').allowed()
    message: the waker goes by the slices that berth.dev manages, so only Berth writes them; give yours another endpointslice.kubernetes.io/managed-by
    reason: Forbidden
  - expression: >-
      object.addressType != 'FQDN' && (object.addressType != params.addressType ||
      variables.endpoints.all(endpoint, variables.wakers.exists(waker, waker.addresses == endpoint.addresses)))
    message: a slice of Berth's may list only the addresses of the waker's Pods
    reason: Forbidden
  - expression: object.ports.all(port, port.port >= 10000 && port.port <= 29999)
    message: a slice of Berth's may list only the waker's ports, from 10000 to 29999
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-waker-slices
  labels:
    app.kubernetes.io/name: berth-waker
spec:
  policyName: berth-waker-slices
  validationActions: [Deny]
  # kustomize does not change this namespace along with the others.
  paramRef:
    namespace: berth-system
    selector:
      matchLabels:
        kubernetes.io/service-name: berth-waker
        endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io
    parameterNotFoundAction: Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-waker-other-slices
  labels:
    app.kubernetes.io/name: berth-waker
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [discovery.k8s.io]
      apiVersions: [v1]
      resources: [endpointslices]
      operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  - name: by-berth
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:berth(-hub)?$')
  validations:
  - expression: >-
      [object, oldObject].all(slice, slice == null || slice.metadata.?labels[?'endpointslice.kubernetes.io/managed-by'].orValue('') == 'berth.dev')
    message: Berth may write only the EndpointSlices that lead to the waker
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-waker-other-slices
  labels:
    app.kubernetes.io/name: berth-waker
spec:
  policyName: berth-waker-other-slices
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-waker-quotas
  labels:
    app.kubernetes.io/name: berth-waker
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [resourcequotas]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: by-the-waker
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:berth-waker$')
  validations:
  - expression: >-
      oldObject != null && object.spec == oldObject.spec &&
      object.metadata.?labels == oldObject.metadata.?labels &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      dyn(object.metadata).?ownerReferences == dyn(oldObject.metadata).?ownerReferences &&
      object.metadata.?annotations[?'berth.dev/requested'].orValue('') == 'true' &&
      [object, oldObject].all(quota, quota.metadata.?annotations.orValue({}).all(key,
      key == 'berth.dev/requested' || object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key]))
    message: the waker may only set berth.dev/requested
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-waker-quotas
  labels:
    app.kubernetes.io/name: berth-waker
spec:
  policyName: berth-waker-quotas
  validationActions: [Deny]
