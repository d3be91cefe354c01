package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

func TestTheConsoleNamesOnlyWhatLooksWrong(t *testing.T) {
	t.Parallel()
	const rows, dims = 400, 24
	s := newShell(t)
	values, blobs := testenv.Blobs(4, rows, dims, 2)
	audit := func(code int, patterns ...string) {
		t.Helper()
		metadata := "id,label,shop,split,prediction\n"
		for row, blob := range blobs {
			metadata += fmt.Sprintf("r%d,%s,%s,%s,cat\n", row, []string{"cat", "dog"}[blob], []string{"east", "west", "west", "west"}[row%4], []string{"train", "test"}[row/300])
		}
		testenv.WriteFile(t, filepath.Join(s.dir, "x.csv"), metadata)
		testenv.WriteNPY(t, filepath.Join(s.dir, "x.npy"), values, dims)
		stdout, _ := s.producer(code, strings.Fields("run --data x.npy --out out --set data.metadata=x.csv --set data.segment=shop --set gates.max_copy_share=0.01")...)
		for _, pattern := range patterns {
			if !regexp.MustCompile(`(?m)^` + pattern + `$`).MatchString(stdout) {
				t.Errorf("no line matches %q:\n%s", pattern, stdout)
			}
		}
	}
	audit(0, `Labels +2: .*cat \(\d+, .*`, `Segments +2: west \(300, 75%\), east \(100, 25%\)`, ` +r\d+ \(.*\) stands for .*: 100% (cat|dog)`,
		`Outliers +no row stands out`, `Mislabelled no label looks wrong`, `Copies +no row repeats another`, `Leaks +no row of test repeats a larger split`, `Rows +.*out/audit/rows-\w+`)

	values[7*dims] += 40
	blobs[9] = 1 - blobs[9]
	for row := 21; row < 40; row++ {
		copy(values[row*dims:], values[20*dims:21*dims])
		blobs[row] = blobs[20]
	}
	audit(3, `Outliers +1 of 400 rows .*: r7 \(\w+\)`, `Mislabelled likely 1 of 400 rows .*: r9 \((cat -> dog|dog -> cat)\)`,
		`Copies +4.75% .*: 20 rows like r20`, `Warnings +large_pile: .*`, `Gates +max_copy_share failed: .*`)

	copy(values[300*dims:], values[100*dims:102*dims])
	values[301*dims]++
	blobs[300], blobs[301] = 1-blobs[100], blobs[101]
	audit(3, `Conflicts +the labels differ in 1 set of copies \(2 rows\): r300 \(\w+\) = r100 \(\w+\)`, `Near copies 0.25% of the rows nearly repeat an earlier one`,
		`Leaks +2% of test \(2 rows\) repeats or nearly repeats train; the model is wrong on \d+% of those, and on [\d.]+% of the rest`)

	blobs = append(blobs[1:], 0)
	audit(3, `\ABROKEN +labels_do_not_fit: .*same row order.*`, `Mislabelled cannot tell\. .*`, ` +fail_on_broken failed: .*`)
}
