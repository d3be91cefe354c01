//go:build !amd64

package lanes

// Here vectored is always 0, so these only let the callers compile.

const noAVX2 = "lanes: no AVX2 on this architecture"

func contrastAVX2(_, _ []float32, _, _ float32)                  { panic(noAVX2) }
func decayAVX2(_, _ []float32, _, _ float32) (float32, float32)  { panic(noAVX2) }
func addSquaresAVX2(_, _ []float32, _ float32)                   { panic(noAVX2) }
func addScaledAVX2(_, _ []float32, _ float32)                    { panic(noAVX2) }
func minAVX2(_ []float32, _ float32) float32                     { panic(noAVX2) }
func dotAVX2(_, _ []float32) float32                             { panic(noAVX2) }
func dotsAVX2(_ *[3][4]float32, _, _, _, _, _, _, _ []float32)   { panic(noAVX2) }
func interpolateAVX2(_, _, _ *[16]float32, _ float32)            { panic(noAVX2) }
func addOuterAVX2(_ *[16][16]float32, _, _ *[16]float32)         { panic(noAVX2) }
func bilinearAVX2(_ *[16][16]float32, _, _ *[16]float32) float32 { panic(noAVX2) }
