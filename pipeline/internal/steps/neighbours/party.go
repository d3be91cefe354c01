package neighbours

import (
	"encoding/binary"
	"slices"

	"github.com/embaudit/embaudit/engine/search"
)

// A party is some rows in a bucket.
type party struct {
	set    *search.Set
	tags   []tag
	probes int
	cells  []uint16 // so many for each row, its home first

	homes, visitors [][]int32 // by cell, once it has started
}

func (in bucketing) newParty(dims, room int) *party {
	cells := in.Cells.To - in.Cells.From
	return &party{
		set: search.NewSet(dims, in.Search.Rounded, room), tags: make([]tag, 0, room), probes: in.Probes, cells: make([]uint16, 0, room*in.Probes),
		homes: make([][]int32, cells), visitors: make([][]int32, cells),
	}
}

func (p *party) add(t tag, row []byte) {
	for k := range p.probes {
		p.cells = append(p.cells, binary.LittleEndian.Uint16(row[2*k:]))
	}
	p.tags = append(p.tags, t)
	p.set.AddAppended(row[2*p.probes:])
}

func (p *party) cellsOf(i int32) []uint16 { return p.cells[int(i)*p.probes:][:p.probes] }

// start sorts the rows by their nearest cells, so that those that meet lie together in memory. It
// gives them their lists, and makes their tags known.
func (p *party) start(depth int, known map[uint32]*tag) {
	byCell := make([][]int32, len(p.homes))
	for i := range int32(len(p.tags)) {
		own := p.cellsOf(i)
		nearest := own[slices.IndexFunc(own, func(cell uint16) bool { return cell != noCell })]
		byCell[nearest] = append(byCell[nearest], i)
	}
	order, tags := slices.Concat(byCell...), make([]tag, len(p.tags)) // which outlast a batch
	for i, was := range order {
		tags[i], known[p.tags[was].Row] = p.tags[was], &tags[i]
		for k, cell := range p.cellsOf(was) {
			lists := p.visitors
			if k == 0 {
				lists = p.homes
			}
			if cell != noCell {
				lists[cell] = append(lists[cell], int32(i))
			}
		}
	}
	copy(p.tags, tags)
	p.set.Reorder(order)
	describe(p.set, tags)
	p.set.Lists = search.NewLists(len(tags), depth)
}

func (p *party) reset() {
	p.set.Reset()
	p.tags, p.cells = p.tags[:0], p.cells[:0]
	for cell := range p.visitors {
		p.visitors[cell] = p.visitors[cell][:0]
	}
}

// listed returns those of the tags that the party's own rows and lists have.
func (p *party) listed(known map[uint32]*tag) map[uint32]*tag {
	kept := make(map[uint32]*tag, 2*len(p.tags))
	keep := func(row uint32) {
		if kept[row] == nil {
			kept[row] = new(*known[row]) // apart from the rest of its batch
		}
	}
	for i, t := range p.tags {
		keep(t.Row)
		for _, f := range p.set.Lists.Nearest(int32(i)) {
			keep(f.ID())
		}
		if f, ok := p.set.Lists.Across(int32(i)); ok {
			keep(f.ID())
		}
	}
	return kept
}
