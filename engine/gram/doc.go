// Package gram computes sums and columns of the Gram matrix of the Gaussian
// kernel k(x,y) = exp(-γ‖x-y‖²) without ever holding the matrix.
//
// Kernel values are float32 and sums end in float64. Centre the data first: sums
// expand ‖x-y‖² into products, and fall back on slower subtraction for rows so
// far from the origin that the expansion would lose digits. Coordinates must be
// finite, and squared distances must be in the range of float32.
//
// Everything here is deterministic on one CPU path (see [CPUPath]), safe for
// concurrent use, and runs on the caller's goroutine unless it takes a number of
// threads. Scratch memory does not grow with the number of rows, except where
// stated.
package gram
