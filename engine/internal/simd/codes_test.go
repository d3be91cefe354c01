package simd

import (
	"os"
	"testing"
)

// Emulators set the variable. Without this test, one that lacks the instructions
// would pass on the kernels that stand in.
func TestThePathHasItsOwnKernelsForCodes(t *testing.T) {
	if os.Getenv("EMBAUDIT_TEST_CODES") == "" {
		t.Skip("EMBAUDIT_TEST_CODES is not set")
	}
	if currentForCodes() != assembly(active) {
		t.Errorf("this CPU cannot multiply bytes on the path %s", active)
	}
}
