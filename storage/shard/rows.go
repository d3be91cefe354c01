package shard

import "strconv"

// Rows is a table in memory.
type Rows struct {
	Numbers []int64   // in the input, from 0
	IDs     []string  // nil when the input has none
	Labels  []string  // nil when the input has none
	Vectors []float32 // row-major
	Dims    int
}

// Len returns the number of rows.
func (r *Rows) Len() int { return len(r.Numbers) }

// Vector returns the i-th vector, without copying it.
func (r *Rows) Vector(i int) []float32 { return r.Vectors[i*r.Dims : (i+1)*r.Dims] }

// ID returns the i-th id, which is the row's number when there are no ids.
func (r *Rows) ID(i int) string {
	if r.IDs == nil {
		return strconv.FormatInt(r.Numbers[i], 10)
	}
	return r.IDs[i]
}

// Label returns the i-th label, or "" when there are no labels.
func (r *Rows) Label(i int) string {
	if r.Labels == nil {
		return ""
	}
	return r.Labels[i]
}

// Append adds a copy of rows i to j-1 of from.
func (r *Rows) Append(from *Rows, i, j int) {
	r.Dims = from.Dims
	r.Numbers = append(r.Numbers, from.Numbers[i:j]...)
	r.Vectors = append(r.Vectors, from.Vectors[i*r.Dims:j*r.Dims]...)
	if from.IDs != nil {
		r.IDs = append(r.IDs, from.IDs[i:j]...)
	}
	if from.Labels != nil {
		r.Labels = append(r.Labels, from.Labels[i:j]...)
	}
}

// Reset empties the table and keeps its memory.
func (r *Rows) Reset() {
	r.Numbers, r.IDs, r.Labels, r.Vectors = r.Numbers[:0], r.IDs[:0], r.Labels[:0], r.Vectors[:0]
}
