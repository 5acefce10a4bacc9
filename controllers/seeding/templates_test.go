package seeding

import (
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestAWebhooksRefusalIsNoReasonToReplaceAnObject(t *testing.T) {
	g := NewWithT(t)
	err := apierrors.NewInvalid(schema.GroupKind{Kind: "RoleBinding"}, "main", field.ErrorList{field.Forbidden(field.NewPath("roleRef"), "cannot change")})
	g.Expect(isFromValidation(err)).To(BeTrue())
	err.ErrStatus.Message = `admission webhook "bindings.example.com" denied the request: ` + err.ErrStatus.Message
	g.Expect(isFromValidation(err)).To(BeFalse())
}
