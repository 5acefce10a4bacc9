---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: namespacetemplates.berth.dev
spec:
  group: berth.dev
  names:
    categories:
    - berth
    kind: NamespaceTemplate
    listKind: NamespaceTemplateList
    plural: namespacetemplates
    singular: namespacetemplate
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.desired
      name: Desired
      type: integer
    - jsonPath: .status.synced
      name: Synced
      type: integer
    - jsonPath: .status.failed
      name: Failed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NamespaceTemplate keeps some objects, and passwords of its own,
          in every namespace that it targets.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec says what to write and where.
            properties:
              adoptExisting:
                default: false
                description: |-
                  adoptExisting takes over an object of the same kind and name that Berth did not make.
                  A Secret that is taken over keeps its values.
                type: boolean
              deletionPolicy:
                default: Delete
                description: deletionPolicy says whether the objects outlive this
                  NamespaceTemplate. Generated Secrets always do.
                enum:
                - Delete
                - Retain
                type: string
              excludeNamespaces:
                description: excludeNamespaces get nothing, whichever target selects
                  them.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 1024
                type: array
                x-kubernetes-list-type: atomic
              generatedSecrets:
                description: |-
                  generatedSecrets hold random letters and digits, different in each namespace.
                  A value is made once, and Berth never changes or removes it.
                items:
                  description: GeneratedSecret is a Secret of random values.
                  properties:
                    keys:
                      description: keys each get a value of their own.
                      items:
                        description: Key is a key of a Secret or a ConfigMap.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    length:
                      default: 32
                      description: length is that of a new value.
                      format: int32
                      maximum: 4096
                      minimum: 8
                      type: integer
                    name:
                      description: name is the Secret's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    stringData:
                      additionalProperties:
                        type: string
                      description: |-
                        stringData are further keys, which follow the template. Their values can have ${NAMESPACE},
                        ${CLUSTER}, and ${KEY} for each of the keys. Write $${ for ${.
                      maxProperties: 32
                      type: object
                    type:
                      description: type is the Secret's type, and Opaque by default.
                        That of an existing Secret cannot change.
                      maxLength: 253
                      type: string
                  required:
                  - keys
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              objects:
                description: objects are namespaced objects, without a namespace.
                  Secrets do not go here.
                items:
                  type: object
                  x-kubernetes-embedded-resource: true
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: whoever may read a template could read a Secret in it;
                      share it with a SecretSync, or use generatedSecrets
                    rule: '!(self.kind == ''Secret'' && self.apiVersion == ''v1'')'
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              substitute:
                description: |-
                  substitute replaces ${NAMESPACE} and ${CLUSTER} in the string values of the objects, and $${ with ${.
                  No variable may be in an object's apiVersion, kind, name, labels, field names, roleRef or a Role's rules.
                type: boolean
              targetApplications:
                description: 'targetApplications selects the namespaces of managed
                  Applications; projects: ["*"] is all of them.'
                properties:
                  projects:
                    description: |-
                      projects matches the Application's AppProject. An empty list is refused,
                      since it could be read as all or as none.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 1024
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  selector:
                    description: selector matches the Application's own labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - message: an operator is one of In, NotIn, Exists and DoesNotExist
                      rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                        e.operator in [''In'', ''NotIn'', ''Exists'', ''DoesNotExist''])'
                    - message: it is empty, as a blank or misspelt field leaves it;
                        fill it in, or remove it and name the projects
                      optionalOldSelf: true
                      rule: (has(self.matchLabels) && size(self.matchLabels) > 0)
                        || (has(self.matchExpressions) && size(self.matchExpressions)
                        > 0) || (oldSelf.hasValue() && oldSelf.value() == self)
                type: object
                x-kubernetes-validations:
                - message: 'it is empty, as a blank or misspelt field leaves it; name
                    the projects, or write projects: ["*"] for every managed Application'
                  optionalOldSelf: true
                  rule: has(self.selector) || has(self.projects) || (oldSelf.hasValue()
                    && oldSelf.value() == self)
              targetClusters:
                description: |-
                  targetClusters are names or globs of the clusters that the targets are looked for on.
                  in-cluster is the one that Berth runs in, and the default.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 1024
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              targetNamespaceSelector:
                description: targetNamespaceSelector selects namespaces by label.
                  It cannot be empty.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: an operator is one of In, NotIn, Exists and DoesNotExist
                  rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                    e.operator in [''In'', ''NotIn'', ''Exists'', ''DoesNotExist''])'
                - message: 'it is empty, as a blank or misspelt field leaves it; fill
                    it in, or write targetNamespaces: ["*"] for every namespace'
                  optionalOldSelf: true
                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions)
                    && size(self.matchExpressions) > 0) || (oldSelf.hasValue() &&
                    oldSelf.value() == self)
              targetNamespaces:
                description: targetNamespaces selects namespaces by name; ["*"] is
                  every namespace.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 1024
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-validations:
            - message: set at least one of targetApplications, targetNamespaceSelector
                and targetNamespaces
              rule: has(self.targetApplications) || has(self.targetNamespaceSelector)
                || (has(self.targetNamespaces) && size(self.targetNamespaces) > 0)
          status:
            default:
              observedGeneration: -1
            description: status is written once every target has reported. A namespace
              counts as synced when it has all of the objects.
            properties:
              conditions:
                description: conditions are Ready and, while the rule itself is broken,
                  Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              desired:
                description: desired counts the namespaces that the targets select.
                format: int32
                type: integer
              failed:
                description: failed counts those where the copy could not be written.
                format: int32
                type: integer
              failedNamespaces:
                description: failedNamespaces do not.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              failures:
                description: failures give the cause for each failed namespace.
                items:
                  description: Failure says why one namespace lacks its copy.
                  properties:
                    cluster:
                      description: cluster holds the namespace. It is absent for the
                        cluster that Berth runs in.
                      type: string
                    message:
                      description: message gives the cause and the cure.
                      type: string
                    namespace:
                      description: namespace lacks the copy.
                      type: string
                    reason:
                      description: reason is one such as Conflict, QuotaExceeded,
                        Forbidden or WriteFailed.
                      type: string
                  required:
                  - message
                  - namespace
                  - reason
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              lastSyncTime:
                description: lastSyncTime is when a copy was last written.
                format: date-time
                type: string
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              synced:
                description: synced counts those that hold a current copy.
                format: int32
                type: integer
              syncedNamespaces:
                description: syncedNamespaces hold a current copy. One on another
                  cluster is given as CLUSTER/NAMESPACE.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
