package kit

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Deny has an admission policy refuse the operations on a core resource for which
// a CEL condition holds, with a CEL message. It takes effect after a moment, and
// ends when the binding that it returns is deleted.
func (k *Kit) Deny(name, operations, resource, condition, message string) client.Object {
	k.T.Helper()
	k.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %s}
spec:
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [%s], resources: [%s]}]}
  validations: [{expression: %q, messageExpression: %q, reason: Forbidden}]`, name, operations, resource, "!("+condition+")", message))
	return k.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, name))
}
