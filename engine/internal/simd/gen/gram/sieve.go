package main

import "github.com/embaudit/embaudit/engine/internal/simd/gen/vec"

// beyond takes 64 distances at a time, from the last to the first.
func beyond(m *vec.Machine, _ path) {
	const masks, dist2, bars, left, ofRow, ofColumns, spare vec.R = 0, 1, 2, 3, 4, 5, 6
	const bar, d, v vec.V = 0, 1, 2
	m.Argument(masks, m.Params.Lookup("masks").Base())
	m.Argument(left, m.Params.Lookup("masks").Len())
	m.Argument(dist2, m.Params.Lookup("dist2").Base())
	m.Argument(bars, m.Params.Lookup("bars").Base())
	m.Argument(spare, m.Params.Lookup("bar"))
	m.Broadcast(bar, spare.At(0))
	m.While(left, 1, func() {
		for offset := 4*64 - m.Bytes(); offset >= 0; offset -= m.Bytes() { // which shifts out what the masks held
			m.Load(d, dist2.At(offset))
			m.Do(vec.Sub, v, bar, d)
			m.ShiftInSigns(ofRow, spare, v)
			m.Load(v, bars.At(offset))
			m.Do(vec.Sub, v, v, d)
			m.ShiftInSigns(ofColumns, spare, v)
		}
		m.StoreInt(masks.At(0), ofRow)
		m.StoreInt(masks.At(8), ofColumns)
		m.Advance(4*64, dist2, bars)
		m.Advance(16, masks)
	})
}

// boundGroups is the length of a ranking's least. The Go side has it too.
const boundGroups = 32

// bound ranks the groups' least values by comparing every two, which takes no branch.
func bound(m *vec.Machine, _ path) {
	const r, next, left vec.R = 0, 1, 2
	const v, other, largest vec.V = 0, 1, 2
	count := boundGroups / m.Lanes()
	least, ranks := registers(largest+1, count), registers(largest+1+vec.V(count), count)
	m.Argument(r, m.Params.Lookup("r"))
	m.Argument(next, m.Params.Lookup("dist2").Base())
	m.Argument(left, m.Params.Lookup("dist2").Len())
	m.Broadcast(largest, r.Field("ranking_largest"))
	for i, each := range least {
		m.Do(vec.Or, each, largest, largest)
		m.Zero(ranks[i])
	}
	m.While(left, boundGroups, func() {
		for i, each := range least {
			m.Do(vec.Min, each, each, next.At(i*m.Bytes()))
		}
		m.Advance(4*boundGroups, next)
	})
	for i, each := range least {
		m.Store(r.Field("ranking_least").Plus(i*m.Bytes()), each)
	}
	for group := range boundGroups {
		m.Broadcast(other, r.Field("ranking_least").Plus(4*group))
		for i, each := range least {
			m.Do(vec.Sub, v, other, each)
			m.ShiftRight(v, 31)
			m.Do(vec.AddBytes, ranks[i], ranks[i], v)
		}
	}
	// A value whose rank is beyond the edge is held below all others.
	m.Broadcast(other, r.Field("ranking_edge"))
	for i, rank := range ranks {
		m.ToFloat(rank)
		m.Do(vec.Sub, rank, other, rank)
		m.Do(vec.Mul, rank, rank, largest)
		m.Do(vec.Add, rank, rank, rank)
		m.Do(vec.Min, least[i], least[i], rank)
		m.Do(vec.Max, least[0], least[0], least[i])
	}
	m.Fold(vec.Max, least[0], v, 4)
	m.Result(m.Results.At(0), least[0], 4)
}

// insert has no branch that depends on where a key goes. Keys order as float64s do, and each
// place of a list gets the key, held between the old values of that place and of the one before.
func insert(m *vec.Machine, _ path) {
	const lists, width, left, list, at, places, known, spare, firstQuarter vec.R = 0, 1, 2, 3, 4, 5, 6, 7, 8
	const offerBytes = 24
	const key, old, before, v, equal vec.V = 0, 1, 2, 3, 4
	m.Argument(lists, m.Params.Lookup("lists").Base())
	m.Argument(width, m.Params.Lookup("width"))
	m.Argument(left, m.Params.Lookup("offers").Len())
	// Offers that follow one another are often for one list, and would wait for each other. So the quarters take turns.
	quarters := registers(firstQuarter, 4)
	m.Argument(firstQuarter, m.Params.Lookup("offers").Base())
	m.Index(spare, left, left, 1)
	for _, q := range quarters[1:] {
		m.Index(q, q-1, spare, 1) // 6 bytes for each offer
	}
	eachVector := func(step func(at vec.Mem)) {
		m.Offset(at, list, 0)
		m.Offset(places, width, 0)
		m.While(places, listStep, func() {
			for offset := 0; offset < 8*listStep; offset += m.Bytes() {
				step(at.At(offset))
			}
			m.Advance(8*listStep, at)
		})
	}
	take := func(offers vec.R) {
		m.Broadcast64(key, offers.At(0))
		m.LoadInt(list, offers.At(8))
		m.Index(list, lists, list, 3)
		m.Zero(equal)
		eachVector(func(at vec.Mem) {
			m.Do(vec.Equal64, v, key, at)
			m.Do(vec.Or, equal, equal, v)
		})
		m.ZeroInt(known)
		m.ShiftInSigns(known, spare, equal)
		m.Unless(known, 1, func() {
			m.Zero(before)
			eachVector(func(at vec.Mem) {
				m.Load(old, at)
				m.Follow64(v, before, old)
				m.Do(vec.Or, before, old, old)
				m.Do(vec.Min64, old, old, key)
				m.Do(vec.Max64, old, old, v)
				m.Store(at, old)
			})
		})
	}
	m.While(left, len(quarters), func() {
		for _, q := range quarters {
			take(q)
		}
		m.Advance(offerBytes, quarters...)
	})
}

// listStep divides the width of every list. The Go side has it too.
const listStep = 8

// addBytes takes a multiple of 32 words.
func addBytes(m *vec.Machine, _ path) {
	const next, left, word vec.R = 0, 1, 2
	const each, v vec.V = 0, 1
	m.Argument(next, m.Params.Lookup("words").Base())
	m.Argument(left, m.Params.Lookup("words").Len())
	m.Argument(word, m.Params.Lookup("word"))
	m.Broadcast(each, word.At(0))
	m.While(left, 32, func() {
		for offset := 0; offset < 4*32; offset += m.Bytes() {
			m.Do(vec.AddBytes, v, each, next.At(offset))
			m.Store(next.At(offset), v)
		}
		m.Advance(4*32, next)
	})
}
