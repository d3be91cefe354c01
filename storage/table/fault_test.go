package table_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/storage"
	. "github.com/embaudit/embaudit/storage/table"
	"github.com/embaudit/embaudit/storage/table/internal/input"
	. "github.com/embaudit/embaudit/storage/table/internal/tabletest"
)

// A flaky content fails, with err, the reads that take in the byte at off.
type flaky struct {
	storage.File
	off  int64
	err  error
	hits *atomic.Int64
}

func (f flaky) ReadAt(p []byte, off int64) (int, error) {
	if off <= f.off && f.off < off+int64(len(p)) {
		f.hits.Add(1)
		n, _ := f.File.ReadAt(p[:f.off-off], off)
		return n, f.err
	}
	return f.File.ReadAt(p, off)
}

func (f flaky) Section(off, n int64) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(f, off, n))
}

func intercept(t testing.TB, hook func(*input.File)) {
	before := *OnOpen
	*OnOpen = hook
	t.Cleanup(func() { *OnOpen = before })
}

func isPrefix(got, want Contents) bool {
	n := len(got.Rows)
	return n <= len(want.Rows) && slices.Equal(got.Rows, want.Rows[:n]) && slices.EqualFunc(got.Embedding, want.Embedding[:n], slices.Equal) &&
		(got.ID == nil || slices.Equal(got.ID, want.ID[:n]))
}

func TestFailedReads(t *testing.T)         { testFailedReads(t, 6) }
func TestFailedReadsAtLength(t *testing.T) { testenv.Slow(t); testFailedReads(t, 60) }

func testFailedReads(t *testing.T, offsets int) {
	want, all := Large()
	for row := range LargeRows {
		want.ID = append(want.ID, fmt.Sprint("row-", row))
	}
	for name, data := range all {
		t.Run(name, func(t *testing.T) {
			path, failures := Save(t, name, data), 0
			for i := range offsets + 1 {
				// An early EOF is the failure most easily taken for the end of the data.
				fault := flaky{off: int64(i * (len(data) - 1) / offsets), err: []error{io.EOF, io.ErrUnexpectedEOF, os.ErrDeadlineExceeded}[i%3], hits: new(atomic.Int64)}
				intercept(t, func(f *input.File) {
					wrapped := fault
					wrapped.File = f.Content
					f.Content, f.Remote = wrapped, i%2 == 1
				})
				got, err := Load(t, path, Options{SkipBadRows: true})
				_, blamed := errors.AsType[*Error](err)
				switch {
				case blamed || got.Skipped != nil:
					t.Errorf("byte %d: the input is blamed: %v, skipped %v", fault.off, err, got.Skipped)
				case !isPrefix(got, want):
					t.Errorf("byte %d: the rows are wrong", fault.off)
				case err == nil && (len(got.Rows) < LargeRows || fault.hits.Load() > 0):
					t.Errorf("byte %d: %d rows after %d failed reads, and no error", fault.off, len(got.Rows), fault.hits.Load())
				case err != nil:
					failures++
				}
			}
			if failures < offsets/2 {
				t.Errorf("only %d of the faults were met", failures)
			}
		})
	}
}

func TestDamage(t *testing.T)         { testDamage(t, 8) }
func TestDamageAtLength(t *testing.T) { testenv.Slow(t); testDamage(t, 150) }

// testDamage cuts and scribbles on every form. Not all damage can be seen, but
// what is seen must be blamed on the input, and a cut must always be.
func testDamage(t *testing.T, trials int) {
	random, dir := rand.New(rand.NewPCG(3, 4)), t.TempDir()
	for _, entry := range Must(os.ReadDir("testdata/forms")) {
		if entry.IsDir() {
			continue
		}
		name := entry.Name()
		for trial := range trials {
			data := []byte(Fixture(name))
			at := random.IntN(len(data))
			switch trial % 4 {
			case 0:
				data = data[:at]
			case 1:
				data[at] ^= 1 << random.IntN(8)
			case 2:
				copy(data[at:], "\xff\xff\xff\x7f")
			case 3:
				at = (len(data) - 600 + random.IntN(1200)) % len(data) // where the headers are
				data[at] = byte(random.IntN(256))
			}
			path := filepath.Join(dir, name)
			Check(os.WriteFile(path, data, 0o644))
			_, err := Load(t, path, Options{})
			if _, blamed := errors.AsType[*Error](err); !blamed && (err != nil || trial%4 == 0 && !IsText(name)) {
				t.Errorf("%s, trial %d at byte %d: got %v, want an *Error", name, trial, at, err)
			}
		}
	}
}

func TestChecksums(t *testing.T) {
	_, all := Large()
	for _, name := range []string{"stored.npz", "deflated.npz", "fortran.npz", "gzipped.csv.gz", "a.parquet"} {
		data := []byte(all[name])
		data[len(data)/2] ^= 1
		_, err := Load(t, Save(t, name, string(data)), Options{SkipBadRows: true})
		Refused(t, err)
	}
	cut := all["gzipped.csv.gz"]
	_, err := Load(t, Save(t, "cut.csv.gz", cut[:len(cut)-4]), Options{SkipBadRows: true})
	Refused(t, err, "truncated")
}

func TestChangedFile(t *testing.T) {
	_, all := Large()
	changes := map[string]func(path string) error{
		"touched":   func(path string) error { return os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)) },
		"truncated": func(path string) error { return os.Truncate(path, 1000) },
		"removed":   os.Remove,
	}
	for how, change := range changes {
		for _, name := range []string{"a.npy", "a.parquet", "a.csv"} {
			for _, during := range []bool{false, true} {
				t.Run(fmt.Sprint(how, name, during), func(t *testing.T) {
					path := Save(t, name, all[name])
					table := Must(Open(t.Context(), path, Options{}))
					if during {
						intercept(t, func(f *input.File) { f.Content = &meddler{File: f.Content, change: func() { _ = change(path) }} })
					} else {
						Check(change(path))
					}
					last := scanEnd(t.Context(), table)
					_, fetching := Fetch(t, table, []int64{5})
					for _, err := range []error{last, fetching} {
						if _, blamed := errors.AsType[*Error](err); err == nil || blamed || !strings.Contains(err.Error(), "changed") {
							t.Errorf("got %v, want a plain error about the change", err)
						}
					}
					if again, err := Open(t.Context(), path, Options{}); err == nil && again.Identity() == table.Identity() {
						t.Error("the identity is the same")
					}
				})
			}
		}
	}
}

// A meddler changes the file once a read has reached well into it.
type meddler struct {
	storage.File
	change func()
	read   atomic.Int64
}

func (m *meddler) ReadAt(p []byte, off int64) (int, error) {
	if m.read.Add(int64(len(p))) > 400_000 {
		m.change()
	}
	return m.File.ReadAt(p, off)
}

func (m *meddler) Section(off, n int64) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(m, off, n))
}

// A tracked content counts itself while it is open.
type tracked struct {
	storage.File
	open *atomic.Int64
}

func (c tracked) Close() error { c.open.Add(-1); return c.File.Close() }

func TestStoppingClosesFiles(t *testing.T) {
	_, all := Large()
	var open atomic.Int64
	intercept(t, func(f *input.File) { open.Add(1); f.Content = tracked{f.Content, &open} })
	table := Must(Open(t.Context(), Save(t, "a.parquet", all["a.parquet"]), Options{}))
	for range table.Scan(t.Context()) {
		break
	}
	Must(table.Fetch(t.Context(), []int64{1}))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if last := scanEnd(ctx, table); !errors.Is(last, context.Canceled) {
		t.Errorf("a cancelled scan ended with %v", last)
	}
	Same(t, "open files", open.Load(), 0)
}

// scanEnd returns the error with which a whole scan ends.
func scanEnd(ctx context.Context, table *Table) (last error) {
	for _, err := range table.Scan(ctx) {
		last = err
	}
	return last
}
