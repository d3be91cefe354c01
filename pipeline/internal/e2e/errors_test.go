package e2e

import (
	"fmt"
	"slices"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/pipeline/result"
)

// errorsOnWorkers has a slice to find and to name, and concepts to choose.
func errorsOnWorkers(s *site) {
	const rows, dims = 2400, 8
	values, kinds := testenv.Blobs(1, rows, dims, 12)
	answers := "label,prediction,loss,preview\n"
	for row, kind := range kinds {
		loss := 0
		if kind == 3 && row%5 > 0 || row%19 == 0 {
			loss = 1
		}
		answers += fmt.Sprintf("%d,%d,%d,about kind%d\n", kind%2, (kind+loss)%2, loss, kind)
	}
	s.bucket = &bucket{MinIO: s.bucket.MinIO, local: s.TempDir(), input: s.prefix + "-input"}
	testenv.WriteNPY(s, s.bucket.file(s, "rows.npy"), values, dims)
	testenv.WriteFile(s, s.bucket.file(s, "answers.csv"), answers)
	s.bucket.publish(s.TB, `
data: {path: IN/rows.npy, metadata: IN/answers.csv, shard_rows: 300}
summary: {prototypes: 12, criticisms: 0}
importance: {auto_concepts: true, classes: {columns: [loss]}, tests: [global], repeats: 1}
`)
	s.specFile, s.want = s.bucket.remoteSpec(s.TB), s.bucket.want
	s.addWorkers(3)
	s.finish(s.producer("run"))
	r, err := result.Parse(s.want)
	if err != nil || len(r.Errors.Slices) == 0 || !slices.Contains(r.Errors.Slices[0].Words, "kind3") || r.Importance[0].Concept != "kind3" {
		s.Errorf("got %s, and %v", s.want, err)
	}
}
