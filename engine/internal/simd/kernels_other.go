//go:build !amd64 && !arm64

package simd

func assembly(Path) *kernels { return nil }
