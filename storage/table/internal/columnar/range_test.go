package columnar

import (
	"math"
	"testing"
)

func TestInRange(t *testing.T) {
	for _, x := range []float64{0, math.Copysign(0, -1), 1e15, -1e15, math.Nextafter(1e15, 2e15), 1.0000001e15, -1e30, math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN()} {
		for at := range 19 {
			doubles, singles := make([]float64, 19), make([]float32, 19)
			doubles[at], singles[at] = x, float32(x)
			if inRange(doubles) != (math.Abs(x) <= 1e15) || inRange(singles) != (math.Abs(float64(singles[at])) <= 1e15) {
				t.Errorf("%g at %d: in range as float64 %v, as float32 %v", x, at, inRange(doubles), inRange(singles))
			}
		}
	}
}
