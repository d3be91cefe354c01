package critic

// Given sums up some rows that count as prototypes before any is picked. The zero Given is none.
type Given struct {
	Rows  int
	Means float64 // the sum of their kernel means
	Pairs float64 // the sum of the kernel over all ordered pairs of them, each with itself too
}

// Give tells a new shard each row's sum of kernel values with the given rows. That of a given row must be NaN.
func (s *Shard) Give(sums []float64) { copy(s.sums, sums) }

// RandomMMD2 returns the expected MMD² between n rows and the given ones together with m
// others, drawn without replacement. It takes the mean of all the rows' kernel means.
func (g Given) RandomMMD2(meanOfMeans float64, n int64, m int) float64 {
	rest := n - int64(g.Rows)
	if g.Rows == 0 || int64(m) >= rest {
		return RandomMMD2(meanOfMeans, rest, m)
	}
	// In the kernel's space, the given rows lie off the mean by this square, and the others lie off it the opposite way.
	given, ratio, all := float64(g.Rows), float64(g.Rows)/float64(rest), float64(g.Rows+m)
	off2 := meanOfMeans - 2*g.Means/given + g.Pairs/(given*given)
	amongRest := meanOfMeans - 2*ratio*(g.Means/given-meanOfMeans) + ratio*ratio*off2
	bias, share := (given-ratio*float64(m))/all, float64(m)/all
	return max(0, bias*bias*off2+share*share*RandomMMD2(amongRest, rest, m))
}
