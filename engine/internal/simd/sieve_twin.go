package simd

import "slices"

// beyondGo sets the bits of the distances that are over the common bar, and of those that are over their own.
func beyondGo(masks []Masks, dist2, bars []float32, bar *float32) {
	clear(masks)
	for j, d := range dist2[:SieveWidth*len(masks)] {
		if d > *bar {
			masks[j/SieveWidth].Row |= 1 << (j % SieveWidth)
		}
		if d > bars[j] {
			masks[j/SieveWidth].Columns |= 1 << (j % SieveWidth)
		}
	}
}

// boundGo returns the largest of the groups' least values whose rank is below the edge.
func boundGo(r *ranking, dist2 []float32) float32 {
	for group := range r.least {
		r.least[group] = r.largest
	}
	for j, d := range dist2 {
		r.least[j%boundGroups] = min(r.least[j%boundGroups], d)
	}
	slices.Sort(r.least[:])
	return r.least[int(r.edge)]
}

func insertGo(lists []uint64, width int, offers []Offer) {
	for _, o := range offers {
		list := lists[o.List:][:width]
		if at, known := slices.BinarySearch(list, o.Key); !known && at < width {
			copy(list[at+1:], list[at:])
			list[at] = o.Key
		}
	}
}

func addBytesGo(words []float32, word *uint32) {
	all := bytesIn(words)
	for i := range all {
		all[i] += byte(*word >> (8 * (i % wordCodes)))
	}
}
