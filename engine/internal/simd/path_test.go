package simd

import (
	"strings"
	"testing"
)

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		name      string
		want      Path
		complaint string
	}{
		{"", AVX2, ""},
		{"generic", Generic, ""},
		{"avx512", AVX2, "cannot run"},
		{"sse", AVX2, "unknown"},
	} {
		got, err := choose(c.name, []Path{AVX2, Generic})
		if got != c.want || (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("choose(%q) = %v, %v, want %v, %q", c.name, got, err, c.want, c.complaint)
		}
	}
}

// A run that forces a path must not pass on another.
func TestForcedPathIsHonoured(t *testing.T) {
	if err := Err(); err != nil {
		t.Fatal(err)
	}
}

func TestEveryPathHasItsOwnKernels(t *testing.T) {
	for _, p := range Available() {
		if (assembly(p) == nil) != (p == Generic) {
			t.Errorf("%s: the assembly is %v", p, assembly(p))
		}
	}
}
