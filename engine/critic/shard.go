package critic

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/embaudit/embaudit/engine/internal/simd"
)

// A Shard is the running state of some rows: 20 bytes each, however many picks
// there are. It is only a cache, since a new shard catches up from the history
// and arrives at the same answers. It is not safe for concurrent use.
type Shard struct {
	seen  int
	means []float64
	sums  []float64 // s_j; NaN once the row is picked, which loses every comparison
	// bounds are upper bounds on the rows' log remainders. A remainder only
	// falls, so it is recomputed only for rows whose bound could still win.
	bounds []float32
}

// NewShard returns the state, before any pick, of rows with these kernel means.
// It copies them.
func NewShard(means []float64) *Shard {
	n := len(means)
	return &Shard{means: slices.Clone(means), sums: make([]float64, n), bounds: make([]float32, n)}
}

// Best applies the picks of h that the shard has not seen, and returns its best
// candidate for the next pick, whose Vector is a copy. It returns false if all its rows
// are picked, or if none beats the rival: the round's best so far, or nil. A
// rival saves the work on rows that cannot beat it.
//
// Every call must pass the same rows, and a history that extends the last.
// Best panics if their lengths show otherwise.
func (s *Shard) Best(h *History, rows Rows, rival *Pick) (Pick, bool) {
	r := round{Shard: s, h: h, rows: rows, best: Pick{Score: math.Inf(-1)}, at: -1}
	if rival != nil {
		r.best = *rival
	}
	if h.criticizing() {
		s.sweep(h, rows, r.offerCriticisms)
	} else {
		s.sweep(h, rows, r.offerPrototypes)
	}
	if r.at < 0 {
		return Pick{}, false
	}
	p := r.best
	p.Vector = rows.vector(r.at)
	p.Sum -= h.criticismSum(p.Vector, p.Group)
	return p, true
}

// candidate returns the shard's row j, without its vector.
func (s *Shard) candidate(rows Rows, j, group int, score float64) Pick {
	return Pick{Row: rows.number(j), Position: rows.First + int64(j), Group: group, Mean: s.means[j], Sum: s.sums[j], Score: score}
}

// A sweep takes so few rows at a time that they stay in the cache from one pick
// to the next, and their state from the update to the search.
const spanRows, spanValues, compactSpanRows = 128, 1 << 15, 192

// picksTogether is whole tiles on every CPU path.
const picksTogether = 24

var buffers = sync.Pool{New: func() any { return new([picksTogether * compactSpanRows]float32) }}

// sweep brings the shard up to date with h in one pass over the rows, and calls
// visit for each span that is.
func (s *Shard) sweep(h *History, rows Rows, visit func(span)) {
	if err := rows.check(len(s.means)); err != nil {
		panic(err)
	}
	if s.seen > len(h.picks) {
		panic(fmt.Sprintf("critic: the shard has seen %d picks, but the history has %d", s.seen, len(h.picks)))
	}
	buffer := buffers.Get().(*[picksTogether * compactSpanRows]float32)
	defer buffers.Put(buffer)
	size := min(max(spanValues/max(rows.Vectors.Dims, 1), 8), spanRows) &^ 7
	if rows.Compact != nil {
		size = compactSpanRows
	}
	least, most := int64(0), int64(len(s.means))
	if len(rows.Numbers) > 0 {
		least, most = slices.Min(rows.Numbers), slices.Max(rows.Numbers)
	}
	for sp := range rows.spans(size) {
		var ahead []float32 // the kernel values of the next picks
		for t := s.seen; t < len(h.picks); t++ {
			p := &h.picks[t]
			if p.Group != sp.group {
				continue
			}
			if t < h.summed() {
				if len(ahead) == 0 {
					ahead = h.columns(t, rows, sp, buffer[:])
				}
				largest := simd.Accumulate(s.sums[sp.lo:sp.hi], ahead[:sp.hi-sp.lo])
				if ahead = ahead[sp.hi-sp.lo:]; largest < 1 && rows.Compact == nil {
					continue // the picked row is not here, or subtraction would have given exactly 1
				}
			}
			if least <= p.Row && p.Row <= most {
				s.retire(rows, sp, p.Row)
			}
		}
		visit(sp)
	}
	s.seen = len(h.picks)
}

// retire marks the row with this number as picked, if it is in the span.
func (s *Shard) retire(rows Rows, sp span, number int64) {
	j := int(number) - sp.lo
	if rows.Numbers != nil {
		j = slices.Index(rows.Numbers[sp.lo:sp.hi], number)
	}
	if j >= 0 && j < sp.hi-sp.lo {
		s.sums[sp.lo+j] = math.NaN()
	}
}

// check reports whether r describes n rows.
func (r Rows) check(n int) error {
	grouped := 0
	for _, run := range r.Runs {
		if run.Len < 0 {
			return fmt.Errorf("critic: a run has %d rows", run.Len)
		}
		grouped += run.Len
	}
	switch {
	case r.Compact != nil && r.Compact.Len() != n:
		return fmt.Errorf("critic: %d compact rows are not %d", r.Compact.Len(), n)
	case r.Compact == nil && (r.Vectors.Len() != n || len(r.Vectors.Data) != n*r.Vectors.Dims):
		return fmt.Errorf("critic: %d values are not %d rows of %d", len(r.Vectors.Data), n, r.Vectors.Dims)
	case r.Numbers != nil && len(r.Numbers) != n:
		return fmt.Errorf("critic: %d row numbers for %d rows", len(r.Numbers), n)
	case r.Runs != nil && grouped != n:
		return fmt.Errorf("critic: the runs cover %d rows of %d", grouped, n)
	}
	return nil
}

// A round is the search for one shard's best candidate.
type round struct {
	*Shard
	h          *History
	rows       Rows
	best       Pick
	at         int // best's index in the shard
	projection projection
}

func (r *round) offer(j, group int, score float64) {
	if p := r.candidate(r.rows, j, group, score); p.Beats(r.best) {
		r.best, r.at = p, j
	}
}

func (r *round) offerPrototypes(sp span) {
	w := float64(r.h.settings.Given.Rows + len(r.h.picks) + 1)
	means, sums := r.means[sp.lo:sp.hi], r.sums[sp.lo:sp.hi]
	top := simd.MaxGain(means, sums, w)
	if top < r.best.Score {
		return
	}
	for i, mean := range means {
		if simd.Gain(mean, sums[i], w) == top {
			r.offer(sp.lo+i, sp.group, top)
		}
	}
}

func (r *round) offerCriticisms(sp span) {
	witness, weight, f := r.h.witnessScore(), r.h.settings.LogDetWeight, r.h.factors[sp.group]
	for j := sp.lo; j < sp.hi; j++ {
		score := witness.of(r.means[j], r.sums[j])
		if f != nil {
			if !(score+penalty(weight, float64(r.bounds[j])) >= r.best.Score) {
				continue
			}
			logRemainder := math.Log(f.remainder(&r.h.decay, r.rows, sp, j, &r.projection))
			r.bounds[j] = roundUp(logRemainder)
			score += penalty(weight, logRemainder)
		}
		if score >= r.best.Score {
			r.offer(j, sp.group, score)
		}
	}
}
