package e2e

import (
	"path/filepath"
	"slices"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

// driftOnWorkers has rows enough for sketches, a pile, and a new kind for the workers to mark.
func driftOnWorkers(s *site) {
	const rows, dims, fresh, copies = 7000, 8, 100, 300
	values, _ := testenv.Blobs(1, 2*rows, dims, 5)
	before, now := values[:rows*dims], values[rows*dims:]
	for row := range fresh {
		now[70*row*dims] += 50
	}
	now = slices.Concat(now, make([]float32, copies*dims))
	earlier := filepath.Join(s.TempDir(), "earlier")
	data := testenv.WriteNPY(s, earlier+".npy", before, dims)
	startDaemon(s.TB, "producer", nil, "run", "--data", data, "--out", earlier, "--set", "summary=false").awaitExit(0)

	s.bucket = &bucket{MinIO: s.bucket.MinIO, local: s.TempDir(), input: s.prefix + "-input"}
	testenv.WriteNPY(s, s.bucket.file(s, "rows.npy"), now, dims)
	s.bucket.publish(s.TB, "data: {path: IN/rows.npy, shard_rows: 800}\nsummary: false\nbaseline: "+earlier+"\n")
	s.specFile, s.want = s.bucket.remoteSpec(s.TB), s.bucket.want
	s.addWorkers(3)
	s.finish(s.producer("run"))
	r, err := result.Parse(s.want)
	if err != nil || r.Drift.SampleRows != rows+1 || len(r.Drift.Piles) != 1 || *r.Drift.NewRows < copies+fresh*9/10 {
		s.Errorf("got %s, and %v", s.want, err)
	}
}
