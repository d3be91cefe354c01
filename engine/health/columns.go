package health

import (
	"cmp"
	"math"
	"slices"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/engine/search"
)

const (
	// leastDims is the width below which a column's part in the whole says nothing.
	leastDims = 8
	// columnRows is how many rows the spread of a column is taken from.
	columnRows = 256
)

// A Column is one that is far wider than the rest. Less its Middle, times its Scale, it is like them.
type Column struct {
	Index         int
	Middle, Scale float32
}

// spread returns the median of some values, which it sorts, and a variance that a few wild ones do not sway.
func spread(values []float32) (middle float32, variance float64) {
	slices.Sort(values)
	width := float64(quantile(values, 0.95)-quantile(values, 0.05)) / 3.29
	return quantile(values, 0.5), width * width
}

// dominant finds up to 8 columns that hold most of the variance, each with over ten times that of any other.
// One that is so wide only because it keeps the labels apart is no fault.
func dominant(sample gram.Matrix, labels []string) (columns []Column, share float64) {
	if sample.Dims < leastDims {
		return nil, 0
	}
	values := make([]float32, min(sample.Len(), columnRows))
	column := func(j int) []float32 {
		for i := range values {
			values[i] = sample.Row(i)[j]
		}
		return values
	}
	var total, held float64
	middles, variances := make([]float32, sample.Dims), make([]float64, sample.Dims)
	for j := range variances {
		middles[j], variances[j] = spread(column(j))
		total += variances[j]
	}
	order := search.All(sample.Dims)
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(variances[b], variances[a]) })
	count := 0
	for k := range min(8, sample.Dims/leastDims) {
		if held += variances[order[k]]; 2*held > total && variances[order[k]] > 10*variances[order[k+1]] && variances[order[2*k+2]] > 0 {
			count, share = k+1, held/total
		}
	}
	usual := total * (1 - share) / float64(sample.Dims-count)
	for _, j := range order[:count] {
		if within, ok := withinLabels(column(int(j)), labels); !ok || within > 10*variances[order[count]] || within == 0 {
			columns = append(columns, Column{int(j), middles[j], float32(math.Sqrt(max(usual, variances[order[count]]/4) / variances[j]))})
		}
	}
	return columns, share
}

// withinLabels returns the variance of the values about their labels' medians, if most have a label with a few rows.
func withinLabels(values []float32, labels []string) (variance float64, ok bool) {
	byLabel := map[string][]float32{}
	for i, value := range values {
		byLabel[labels[i]] = append(byLabel[labels[i]], value)
	}
	var residuals []float32
	for label, own := range byLabel {
		if middle, _ := spread(own); label != "" && len(own) >= 4 {
			for _, value := range own {
				residuals = append(residuals, value-middle)
			}
		}
	}
	if 2*len(residuals) < len(values) {
		return 0, false
	}
	slices.Sort(residuals) // by quartiles, since some labels may be wrong
	return math.Pow(float64(quantile(residuals, 0.75)-quantile(residuals, 0.25))/1.35, 2), true
}

// dead counts the columns whose range is next to nothing beside the usual one.
func dead(sample gram.Matrix) (count int, sparse bool) {
	lows, highs := slices.Clone(sample.Row(0)), slices.Clone(sample.Row(0))
	var zeros int
	for x := range slices.Chunk(sample.Data, sample.Dims) {
		for j, value := range x {
			if value < lows[j] {
				lows[j] = value
			} else if value > highs[j] {
				highs[j] = value
			}
			if value == 0 {
				zeros++
			}
		}
	}
	ranges := make([]float32, sample.Dims)
	for j := range ranges {
		ranges[j] = highs[j] - lows[j]
	}
	wide := quantile(slices.Sorted(slices.Values(ranges)), 0.9)
	for j, r := range ranges {
		if r <= wide/1e4 {
			if count++; highs[j] == 0 && lows[j] == 0 {
				zeros -= sample.Len()
			}
		}
	}
	return count, 5*zeros > 4*sample.Len()*(sample.Dims-count)
}

// saturation goes by each row's own ends, since the rows may have been scaled after they were cut off.
func saturation(sample gram.Matrix) (top, bottom float64) {
	const fewLevels = 16
	rows, levels, coarse := min(sample.Len(), columnRows/2), map[float32]bool{}, 0
	for i := range rows {
		x := slices.Sorted(slices.Values(sample.Row(i)))
		near := (quantile(x, 0.9) - quantile(x, 0.1)) / 200
		above := len(x) - 1 - slices.IndexFunc(x, func(v float32) bool { return v >= x[len(x)-1]-near })
		below := max(slices.IndexFunc(x, func(v float32) bool { return v > x[0]+near })-1, 0)
		top, bottom = top+float64(above)/float64(rows*len(x)), bottom+float64(below)/float64(rows*len(x))
		if x = slices.Compact(x); len(x) <= 3 {
			coarse++
		}
		for _, v := range x[:min(len(x), fewLevels+1)] {
			levels[v] = true
		}
	}
	if sample.Dims < leastDims || len(levels) <= fewLevels || 10*coarse > 9*rows {
		return 0, 0
	}
	return top, bottom
}
