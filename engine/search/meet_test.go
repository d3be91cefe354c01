package search

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/internal/simd/simdtest"
)

// numbered returns a set with IDs from first on, and with lists if depth is positive.
func numbered(rows gram.Matrix, rounded bool, first uint32, depth int) *Set {
	s := SetOf(rows, rounded)
	for i := range uint32(rows.Len()) {
		s.IDs = append(s.IDs, first+i)
	}
	if depth > 0 {
		s.Lists = NewLists(rows.Len(), depth)
	}
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestListsMatchTheRankingTiesIncluded(t *testing.T) {
	for _, c := range []struct{ rows, dims, depth int }{{1, 1, 2}, {7, 3, 9}, {65, 17, 4}, {200, 33, 16}, {430, 9, 3}, {100, 300, 5}} {
		rows := lattice(1, c.rows, c.dims)
		for i := range rows.Data {
			rows.Data[i] -= 1000.5
		}
		roles, want := make([]Role, c.rows), make([][]Neighbour, c.rows)
		for i := range roles {
			roles[i], want[i] = Role{Split: uint8(i % 4), Copy: i%5 == 4}, ranking(rows.Row(i), rows)
		}
		simdtest.EachPath(t, func(t *testing.T) {
			plain := numbered(rows, false, 0, c.depth) // without roles or rounding, pairs take a shorter way
			must(t, errors.Join(Meet(t.Context(), plain, All(c.rows/2), plain, All(c.rows)), plain.MeetEachOther(t.Context(), All(c.rows))))
			for i, ranked := range want {
				others := slices.DeleteFunc(slices.Clone(ranked), func(n Neighbour) bool { return int(n.Index) == i })
				if !slices.EqualFunc(plain.Lists.Nearest(int32(i)), others[:min(c.depth, len(others))], func(f Found, n Neighbour) bool { return f == found(n.Dist2, uint32(n.Index)) }) {
					t.Fatalf("%+v: row %d has %x", c, i, plain.Lists.Nearest(int32(i)))
				}
			}
			for _, rounded := range []bool{false, true} {
				s, all := numbered(rows, rounded, 0, c.depth), All(c.rows)
				s.Roles = roles
				s.Verify(rows, true)
				// Two triangles and their rectangle, and then some pairs once more.
				low, high := all[:c.rows/3], all[c.rows/3:]
				must(t, errors.Join(s.MeetEachOther(t.Context(), high), Meet(t.Context(), s, low, s, high), s.MeetEachOther(t.Context(), low), Meet(t.Context(), s, high, s, all[:c.rows/2])))
				for i, ranked := range want {
					var nearest []Found
					across := nothing
					for _, n := range ranked {
						f, other := found(n.Dist2, uint32(n.Index)), roles[n.Index]
						if int(n.Index) != i && !other.Copy && len(nearest) < c.depth {
							nearest = append(nearest, f)
						}
						if 0 < other.Split && other.Split < roles[i].Split {
							across = min(across, f)
						}
					}
					if got, _ := s.Lists.Across(int32(i)); got != across || !slices.Equal(s.Lists.Nearest(int32(i)), nearest) {
						t.Fatalf("%+v, rounded %t: row %d has %x and %x, want %x and %x", c, rounded, i, s.Lists.Nearest(int32(i)), got, nearest, across)
					}
				}
			}
		})
	}
}

func TestRoundedRowsTravelAndMeetAsTheirRoundedVectorsWould(t *testing.T) {
	for _, dims := range []int{24, 100, 256, 1100} {
		rows := blobs(2, 70, dims)
		var data []byte
		sent := SetOf(rows, true)
		for _, i := range All(rows.Len()) {
			data = sent.Append(data, i)
		}
		vectors := sent.take(All(rows.Len()))
		simdtest.EachPath(t, func(t *testing.T) {
			s := NewSet(dims, true, 0)
			for row := range slices.Chunk(data, RowSize(dims, true)) {
				s.AddAppended(row)
			}
			s.Lists = NewLists(s.Len(), s.Len())
			must(t, errors.Join(s.MeetEachOther(t.Context(), All(s.Len())), Meet(t.Context(), s, All(9), s, All(s.Len())[9:])))
			for i := range int32(s.Len()) {
				if n := len(s.Lists.Nearest(i)); n != s.Len()-1 { // a pair has one distance, whichever is the column
					t.Fatalf("%d dimensions: row %d lists %d rows", dims, i, n)
				}
				for _, f := range s.Lists.Nearest(i) {
					if want := naiveDistance(vectors.Row(int(i)), vectors.Row(int(f.ID()))); !near(float64(f.Dist2()), want, 1e-4) {
						t.Fatalf("%d dimensions: rows %d and %d lie %v apart, want %v", dims, i, f.ID(), f.Dist2(), want)
					}
				}
			}
		})
	}
}

func TestReorderMovesWholeRows(t *testing.T) {
	for _, dims := range []int{24, 300} {
		rows := blobs(4, 70, dims)
		simdtest.EachPath(t, func(t *testing.T) {
			got, want, order := SetOf(rows, dims > 24), SetOf(rows, dims > 24), All(rows.Len())
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
			got.Reorder(order)
			for i, was := range order {
				if !slices.Equal(got.Append(nil, int32(i)), want.Append(nil, was)) {
					t.Fatalf("%d dimensions: row %d is not what row %d was", dims, i, was)
				}
			}
		})
	}
}

func TestJoinedVisitsBringAboutEveryMeetingWithFewerPairs(t *testing.T) {
	const rows, cells = 120, 6
	rng, homes, visitors := rand.New(rand.NewPCG(3, 4)), make([][]int32, cells), make([][]int32, cells)
	for _, i := range All(rows) {
		home := rng.IntN(cells - 1) // the last stays empty
		homes[home] = append(homes[home], i)
		for cell := range cells {
			if cell != home && rng.IntN(1+(cell+home)%4) == 0 {
				visitors[cell] = append(visitors[cell], i)
			}
		}
	}
	meetings := func(visitors [][]int32) (met map[[2]int32]bool, pairs int) {
		met = map[[2]int32]bool{}
		for cell, some := range visitors {
			for _, a := range some {
				for _, b := range homes[cell] {
					met[[2]int32{min(a, b), max(a, b)}], pairs = true, pairs+1
				}
			}
		}
		return met, pairs
	}
	want, before := meetings(visitors)
	got, after := meetings(joinVisits(rows, homes, visitors))
	for pair := range want {
		if !got[pair] {
			t.Fatalf("the rows %v no longer meet", pair)
		}
	}
	if after >= before {
		t.Errorf("%d pairs are measured, and before %d", after, before)
	}
}

func TestACrowdedCellStillFindsNearlyAllNeighbours(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow for an emulator")
	}
	const home, guests = 6 * crowded, 500
	rows := blobs(3, home+guests, 6)
	own, visitors := numbered(rows.Slice(0, home), false, 0, 10), numbered(rows.Slice(home, home+guests), false, home, 10)
	cells, err := NewCells(t.Context(), own, [][]int32{All(home)}, nil, 6)
	must(t, errors.Join(err, cells.Visit(t.Context(), visitors, [][]int32{All(guests)})))
	for name, s := range map[string]*Set{"own": own, "visiting": visitors} {
		hits := 0
		for i := range int32(200) {
			among := rows.Slice(0, home+guests*(1-int(s.IDs[0])/home))
			want := slices.DeleteFunc(ranking(rows.Row(int(s.IDs[i])), among), func(n Neighbour) bool { return uint32(n.Index) == s.IDs[i] })[:10]
			for _, f := range s.Lists.Nearest(i) {
				if slices.Contains(Indices(want), int(f.ID())) {
					hits++
				}
			}
		}
		if hits < 1900 || len(cells.cells[0].parts) == 0 {
			t.Errorf("%s rows found %d of 2,000 neighbours, in %d parts", name, hits, len(cells.cells[0].parts))
		}
	}
}
