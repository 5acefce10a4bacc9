// Package operation_test checks what an operator expects of the running controller.
package operation_test

import (
	"testing"

	"github.com/berth-dev/berth/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }
