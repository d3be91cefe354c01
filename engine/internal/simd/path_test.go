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

func TestEachArithmeticHasOneName(t *testing.T) {
	defer func(p Path, without bool) { active, noExtension = p, without }(active, noExtension)
	type arithmetic struct {
		floats, codes *kernels
		pays          bool
	}
	named := map[string]arithmetic{}
	for _, active = range []Path{AVX512, AVX2, NEON, Generic} {
		for _, noExtension = range []bool{false, true} {
			now := arithmetic{current(), currentForCodes(), CodesPay()}
			if before, met := named[Name()]; met && before != now {
				t.Errorf("%s names two arithmetics", Name())
			}
			named[Name()] = now
			if path, plain := cutPlain(Name()); Path(path) != active || nameOf(active, plain) != Name() {
				t.Errorf("EMBAUDIT_SIMD=%s chooses %s, and plain is %v", Name(), path, plain)
			}
		}
	}
}
