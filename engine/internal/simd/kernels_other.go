package simd

func assembly(Path) *kernels { return nil }
