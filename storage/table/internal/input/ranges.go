package input

// A Range is a stretch of a local file.
type Range struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
}

// Ranges are stretches that follow one another in some order of their own.
type Ranges []Range

// Size returns their bytes in all.
func (all Ranges) Size() (bytes int64) {
	for _, e := range all {
		bytes += e.Size
	}
	return bytes
}

// Append adds stretches, and joins those that touch.
func (all Ranges) Append(more ...Range) Ranges {
	for _, e := range more {
		if last := len(all) - 1; last >= 0 && all[last].File == e.File && all[last].Offset+all[last].Size == e.Offset {
			all[last].Size += e.Size
		} else {
			all = append(all, e)
		}
	}
	return all
}

// Cut returns the stretches that hold n of their bytes, from off on.
func (all Ranges) Cut(off, n int64) (some Ranges) {
	for _, e := range all {
		if from, to := max(off, 0), min(off+n, e.Size); from < to {
			some = append(some, Range{e.File, e.Offset + from, to - from})
		}
		off -= e.Size
	}
	return some
}
