package report

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas32"
)

const (
	components = 16 // principal components in which neighbours are sought
	neighbours = 8
	epochs     = 120
)

type point struct{ x, y float32 }

// layout places vectors in the unit square so that neighbours stay near each
// other, in the manner of UMAP. The first anchors vectors shape the map; the
// others only find their place on it, so they cost linear time.
func layout(vectors [][]float32, anchors int) []point {
	rng := rand.New(rand.NewPCG(1, 2)) // the same audit must give the same map
	reduced := project(standardise(vectors, anchors), anchors, rng)
	points := make([]point, len(vectors))
	for i, r := range reduced {
		points[i] = point{r[0], r[1]}
	}
	fit(points, 20)
	if anchors > 2*neighbours { // with fewer, all are neighbours and the components say more
		relax(points, nearest(reduced, anchors), anchors, rng)
	}
	fit(points, 1)
	return points
}

// standardise returns copies that are centred on the anchors and lie in
// [-1, 1], where float32 products cannot overflow.
func standardise(vectors [][]float32, anchors int) []blas32.Vector {
	dims := len(vectors[0])
	mean := make([]float64, dims)
	for _, v := range vectors[:anchors] {
		for j, x := range v {
			mean[j] += float64(x)
		}
	}
	for j := range mean {
		mean[j] /= float64(anchors)
	}
	largest := math.SmallestNonzeroFloat32
	for _, v := range vectors {
		for j, x := range v {
			if d := math.Abs(float64(x) - mean[j]); d > largest {
				largest = d
			}
		}
	}
	rows, scale := matrix(len(vectors), dims), 1/largest
	for i, v := range vectors {
		for j, x := range v {
			rows[i].Data[j] = float32((float64(x) - mean[j]) * scale)
		}
	}
	return rows
}

func matrix(rows, dims int) []blas32.Vector {
	data := make([]float32, rows*dims)
	m := make([]blas32.Vector, rows)
	for i := range m {
		m[i] = blas32.Vector{N: dims, Inc: 1, Data: data[i*dims : (i+1)*dims]}
	}
	return m
}

// project returns each row's leading principal components, found roughly by
// subspace iteration on some of the anchors.
func project(rows []blas32.Vector, anchors int, rng *rand.Rand) [][components]float32 {
	dims := rows[0].N
	axes := matrix(components, dims)
	for _, axis := range axes {
		for j := range axis.Data {
			axis.Data[j] = rng.Float32() - 0.5
		}
	}
	for range 4 {
		next := matrix(components, dims)
		for _, row := range rows[:min(anchors, 400)] {
			for k, axis := range axes {
				blas32.Axpy(blas32.Dot(row, axis), row, next[k])
			}
		}
		axes = next
		orthonormalise(axes)
	}
	reduced := make([][components]float32, len(rows))
	for i, row := range rows {
		for k, axis := range axes {
			reduced[i][k] = blas32.Dot(row, axis)
		}
	}
	return reduced
}

// orthonormalise is Gram-Schmidt. An axis that adds only rounding becomes zero.
func orthonormalise(axes []blas32.Vector) {
	for k, axis := range axes {
		before := blas32.Nrm2(axis)
		for _, earlier := range axes[:k] {
			blas32.Axpy(-blas32.Dot(axis, earlier), earlier, axis)
		}
		if norm := blas32.Nrm2(axis); norm > 1e-4*before && norm > 1e-30 {
			blas32.Scal(1/norm, axis)
		} else {
			clear(axis.Data)
		}
	}
}

// nearest returns each row's nearest anchors, other than itself.
func nearest(rows [][components]float32, anchors int) [][neighbours]int32 {
	near := make([][neighbours]int32, len(rows))
	for i := range rows {
		var best [neighbours]float32
		for k := range best {
			best[k] = math.MaxFloat32
		}
		for j := range anchors {
			d := distance2(&rows[i], &rows[j], best[neighbours-1])
			if d >= best[neighbours-1] || i == j {
				continue
			}
			k := neighbours - 1
			for ; k > 0 && best[k-1] > d; k-- {
				best[k], near[i][k] = best[k-1], near[i][k-1]
			}
			best[k], near[i][k] = d, int32(j)
		}
	}
	return near
}

// distance2 is the squared distance, or a part of it that reaches limit. The
// leading components mostly settle that.
func distance2(a, b *[components]float32, limit float32) (sum float32) {
	for k := 0; k < components && sum < limit; k += 4 {
		p, q, r, s := a[k]-b[k], a[k+1]-b[k+1], a[k+2]-b[k+2], a[k+3]-b[k+3]
		sum += (p*p + q*q) + (r*r + s*s)
	}
	return sum
}

// relax pulls each point to its neighbours and pushes random anchors apart, in
// ever smaller steps.
func relax(points []point, near [][neighbours]int32, anchors int, rng *rand.Rand) {
	for epoch := range epochs {
		rate := 1 - float32(epoch)/epochs
		for i := range points {
			p := points[i]
			for range 2 {
				q := &points[near[i][rng.IntN(neighbours)]]
				dx, dy := q.x-p.x, q.y-p.y
				pull := rate / (2 + dx*dx + dy*dy)
				p = point{p.x + pull*dx, p.y + pull*dy}
				if i < anchors {
					*q = point{q.x - pull*dx, q.y - pull*dy}
				}
			}
			if i >= anchors { // pushed too, it would end up at the rim of its cluster
				points[i] = p
				continue
			}
			var push point
			for range 8 {
				q := points[rng.IntN(anchors)]
				dx, dy := p.x-q.x, p.y-q.y
				d2 := dx*dx + dy*dy
				force := 2 * rate / ((0.1 + d2) * (1 + d2))
				push = point{push.x + force*dx, push.y + force*dy}
			}
			points[i] = point{p.x + push.x, p.y + push.y}
		}
	}
}

// fit stretches points over a square of the given side.
func fit(points []point, side float32) {
	low, high := points[0], points[0]
	for _, p := range points {
		low = point{min(low.x, p.x), min(low.y, p.y)}
		high = point{max(high.x, p.x), max(high.y, p.y)}
	}
	stretch := func(v, low, high float32) float32 {
		if high == low {
			return side / 2
		}
		return (v - low) / (high - low) * side
	}
	for i, p := range points {
		points[i] = point{stretch(p.x, low.x, high.x), stretch(p.y, low.y, high.y)}
	}
}
