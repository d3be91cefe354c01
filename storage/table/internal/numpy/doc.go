// Package numpy reads the formats that hold plain arrays: .npy and .npz, and
// safetensors and .fvecs, which differ from them only in their headers.
//
// An array can be entered at any row, unless an archive has compressed it or holds
// it in Fortran order.
package numpy
