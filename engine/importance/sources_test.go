package importance

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/embaudit/embaudit/engine/betting"
)

// sourced returns ten concepts, and a score that reads the first. Each of them has an offset for each source.
func sourced(seed uint64, rows int, source func(row int) int) ([][]float64, []float64) {
	rng := rand.New(rand.NewPCG(seed, 12))
	columns := normals(rng, 11, rows)
	for j, offsets := range columns {
		columns[j] = column(rows, func(i int) float64 { return offsets[source(i)] + 0.5*rng.NormFloat64() })
	}
	return columns[:10], column(rows, func(i int) float64 { return 2*columns[0][i] + columns[10][i] })
}

func TestSourcesThatNoColumnNamesAreDiscounted(t *testing.T) {
	const rows, users = 3000, 60
	for _, test := range tests {
		for seed := range uint64(2) {
			z, y := sourced(seed, rows, func(i int) int { return i % users })
			f := askTable(t, Table{Concepts: z}, Question{Test: test, Score: y, Row: slices.Index(z[0], slices.Max(z[0])), SubsetSize: 8})
			wantStatuses(t, test, f, append([]betting.Status{important}, slices.Repeat([]betting.Status{notShown}, 9)...)...)
			if worth := f[5].Rows; worth < users/4 || worth > 5*users {
				t.Errorf("%s: %d users are worth %.0f rows", test, users, worth)
			}
		}
	}
}

// Concepts that the sources do not shift must not hide them, however many, and wherever they stand.
func TestSourcesAreSeenPastUnrelatedConcepts(t *testing.T) {
	const rows, users = 2000, 40
	z, y := sourced(3, rows, func(i int) int { return i % users })
	for _, unrelated := range []int{2, 40} {
		study := must(New(slices.Concat(normals(rand.New(rand.NewPCG(4, 4)), unrelated, rows), z), Settings{}))
		for _, test := range []Test{Global, Conditional} {
			for _, f := range must(study.Play(t.Context(), Question{Test: test, Score: y}, unrelated+1, unrelated+4)) {
				if f.Rows > 5*users {
					t.Errorf("%s, beside %d unrelated concepts: %d users are worth %.0f rows", test, unrelated, users, f.Rows)
				}
			}
		}
	}
}

// With two concepts, only the order of the rows shows their sources.
func TestRowsThatFollowEachOtherAreDiscounted(t *testing.T) {
	const rows, clip = 4000, 40
	z, y := sourced(1, rows, func(i int) int { return i / clip })
	clips := make([]uint64, rows)
	for i := range clips {
		clips[i] = uint64(i / clip)
	}
	for _, test := range tests {
		q := Question{Test: test, Score: y, SubsetSize: 1}
		if worth := askTable(t, Table{Concepts: z[1:3]}, q)[0].Rows; worth > 3*rows/clip {
			t.Errorf("%s: %d clips are worth %.0f rows", test, rows/clip, worth)
		}
		// The same rows, as those of as many classes that the table is sorted by.
		if worth := askTable(t, Table{Concepts: z[1:2], Strata: clips}, q)[0].Rows; worth < rows/2 {
			t.Errorf("%s: rows that are sorted by label are worth %.0f", test, worth)
		}
	}
}

func TestIndependentRowsCountInFull(t *testing.T) {
	const rows = 4000
	rng := rand.New(rand.NewPCG(13, 13))
	z := normals(rng, 6, rows)
	z[1] = column(rows, func(i int) float64 { return math.Abs(z[2][i]) + 0.5*z[1][i] })
	y := column(rows, func(i int) float64 { return z[0][i] + math.Abs(z[2][i]) + rng.NormFloat64() })
	order := rng.Perm(rows)
	slices.SortFunc(order, func(a, b int) int { return int(math.Copysign(1, y[a]-y[b])) })
	sorted := Table{}
	for _, c := range z {
		sorted.Concepts = append(sorted.Concepts, reorder(c, order))
	}
	for _, test := range tests {
		for name, findings := range map[string][]Finding{
			"shuffled":        askTable(t, Table{Concepts: z}, Question{Test: test, Score: y, SubsetSize: 3}),
			"sorted by score": askTable(t, sorted, Question{Test: test, Score: reorder(y, order), SubsetSize: 3}),
		} {
			for j, f := range findings {
				if f.Rows < rows/4 || j > 2 && f.Rows < 0.8*rows {
					t.Errorf("%s, %s: for concept %d the rows are worth %.0f", test, name, j, f.Rows)
				}
			}
		}
	}
}
