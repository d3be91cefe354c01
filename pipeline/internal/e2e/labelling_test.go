package e2e

import (
	"fmt"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

// labellingOnWorkers polishes prototypes beside given rows, on the compact copy.
func labellingOnWorkers(s *site) {
	const rows, dims = 2400, 32
	values, kinds := testenv.Blobs(1, rows, dims, 4)
	flags := "label,done\n"
	for row, kind := range kinds {
		flags += fmt.Sprintln(kind, ",", kind > 0 && row%40 == 0)
	}
	s.bucket = &bucket{MinIO: s.bucket.MinIO, local: s.TempDir(), input: s.prefix + "-input"}
	testenv.WriteNPY(s, s.bucket.file(s, "rows.npy"), values, dims)
	testenv.WriteFile(s, s.bucket.file(s, "flags.csv"), flags)
	s.bucket.publish(s.TB, `
data: {path: IN/rows.npy, metadata: IN/flags.csv, shard_rows: 300}
summary: {prototypes: 12, criticisms: 3, polish: true, given: done, means: nystrom, landmarks: 400}
findings: false
`)
	s.specFile, s.want = s.bucket.remoteSpec(s.TB), s.bucket.want
	s.addWorkers(3)
	s.finish(s.producer("run"))
	if r, err := result.Parse(s.want); err != nil || !r.Summary.Polished || r.Summary.GivenRows == 0 || !r.Summary.Nystrom.Compact {
		s.Errorf("got %s, and %v", s.want, err)
	}
}
