package lock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/embaudit/embaudit/internal/testenv"
	"github.com/embaudit/embaudit/internal/testserver"
	"github.com/embaudit/embaudit/storage"
)

var (
	evening   = time.Date(2026, 3, 1, 23, 50, 0, 0, time.UTC)
	errBroken = errors.New("broken")
)

func TestFolder(t *testing.T) {
	setBeat(t, 80*time.Millisecond)
	suite(t, t.TempDir())
}

func TestS3(t *testing.T) {
	testenv.Slow(t)
	server := testserver.StartMinIO(t, testserver.Options{})
	proxy := testserver.StartProxy(t, server.Addr)
	testserver.Setenv(t, server.EnvVia(proxy.Addr)...)
	setBeat(t, 400*time.Millisecond)
	suite(t, "s3://"+testserver.Bucket)

	t.Run("an outage keeps the lease from a rival", func(t *testing.T) {
		s := site{t, "s3://" + testserver.Bucket + "/outage"}
		r, ctx := s.begin(evening)
		rival := make(chan error)
		go func() { rival <- s.try("work", evening) }()
		time.Sleep(beat / looksPerBeat)
		proxy.Cut()
		time.Sleep(2 * beatsToExpire * beat)
		proxy.Restore()
		wantError(t, <-rival, ErrBusy)
		check(t, errors.Join(r.Check(ctx), r.End(ctx, nil, false)))
	})

	t.Run("a frozen producer loses the run and touches nothing", func(t *testing.T) {
		s := site{t, "s3://" + testserver.Bucket + "/frozen"}
		frozen, ctx := s.begin(evening)
		kill(frozen)
		successor, _ := s.begin(evening)
		wantError(t, frozen.Check(ctx), ErrLost)
		wantError(t, frozen.Refuse(ctx, false), ErrLost)
		check(t, frozen.End(ctx, nil, false))
		s.wantState(Running)
		check(t, successor.Check(t.Context()))
		_, err := successor.Scratch().Stat(t.Context(), "stage/part")
		check(t, errors.Join(err, successor.End(t.Context(), nil, false)))
	})

	t.Run("a write whose reply was lost keeps the lease", func(t *testing.T) {
		s := site{t, "s3://" + testserver.Bucket + "/reply"}
		r, ctx := s.begin(evening)
		check(t, r.own.(*lease).write(ctx, "")) // as the retry of the first write would
		check(t, r.End(ctx, nil, false))
	})
}

func TestLeasesLastAndExpireOnOtherStores(t *testing.T) {
	testenv.Slow(t)
	server := testserver.StartMinIO(t, testserver.Options{})
	setBeat(t, 400*time.Millisecond)
	for name, quirk := range testserver.Quirks {
		t.Run(name, func(t *testing.T) {
			testserver.Setenv(t, server.EnvWith(t, quirk)...)
			s := site{t, "s3://" + testserver.Bucket + "/" + digest(name)}
			r, ctx := s.begin(evening)
			wantError(t, s.try("work", evening), ErrBusy)
			check(t, r.End(ctx, nil, false))
			testKilled(s)
		})
	}
}

func setBeat(t *testing.T, d time.Duration) {
	old := beat
	beat = d
	t.Cleanup(func() { beat = old })
}

func suite(t *testing.T, root string) {
	t.Run("suite", func(t *testing.T) {
		for name, test := range map[string]func(site){
			"Success": testSuccess, "Refusal": testRefusal, "Busy": testBusy, "Race": testRace, "Killed": testKilled,
			"Dates": testDates, "Cancel": testCancel, "Lost": testLost, "Clean": testClean, "Formats": testFormats,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(site{t, storage.Join(root, name)})
			})
		}
	})
}

func testSuccess(s site) {
	s.put("work/mine.txt", "work/scratch/mine.txt")
	r, ctx := s.begin(evening)
	if r.Out() != s.at("audits/2026-03-01") || r.Resumed() {
		s.Errorf("out is %s, resumed %v", r.Out(), r.Resumed())
	}
	r.Progress("means", 3, 8)
	s.eventually(func() bool {
		got := s.wantState(Running)
		return got.Stage == "means" && got.Done == 3 && got.Total == 8
	})
	check(s.T, r.End(ctx, nil, true))
	s.wantState(Finished)

	next, ctx := s.begin(evening.Add(time.Hour))
	if next.Date() != "2026-03-02" || next.Resumed() || next.ID() != r.ID() {
		s.Errorf("after a success: date %s, resumed %v, id %s then %s", next.Date(), next.Resumed(), r.ID(), next.ID())
	}
	check(s.T, next.End(ctx, nil, false))
	s.wantLeft("work/mine.txt", "work/scratch/mine.txt")
}

func testRefusal(s site) {
	r, ctx := s.begin(evening)
	check(s.T, errors.Join(r.Refuse(ctx, false), r.End(ctx, errBroken, true)))
	s.wantLeft()
}

func testBusy(s site) {
	r, ctx := s.begin(evening)
	wantError(s.T, s.try("work", evening.Add(time.Hour)), ErrBusy)
	wantError(s.T, s.try("other", evening), ErrBusy)
	_, _, err := Begin(ctx, r.Out()+"/", s.at("work"), evening)
	wantError(s.T, err, ErrBusy)
	wantError(s.T, Clean(ctx, s.out(), s.at("work"), nil, nil), ErrBusy)
	wantError(s.T, Clean(ctx, s.out(), s.at("other"), nil, nil), ErrBusy)

	neighbour, _, err := Begin(ctx, s.at("elsewhere"), s.at("work"), evening)
	check(s.T, err)
	check(s.T, neighbour.End(ctx, nil, false))
	_, err = r.Scratch().Stat(ctx, "stage/part")
	check(s.T, errors.Join(err, r.Check(ctx), r.End(ctx, nil, false)))
	s.wantLeft()
}

func testRace(s site) {
	for _, round := range []string{"free", "left by the last winner"} {
		runs := make([]*Run, 6)
		var racers sync.WaitGroup
		for i := range runs {
			racers.Go(func() {
				var err error
				if runs[i], _, err = Begin(s.Context(), s.out(), s.at([]string{"a", "b"}[i%2]), evening); err != nil {
					wantError(s.T, err, ErrBusy)
				}
			})
		}
		racers.Wait()
		runs = slices.DeleteFunc(runs, func(r *Run) bool { return r == nil })
		if len(runs) != 1 {
			s.Fatalf("%d producers got a lock that was %s", len(runs), round)
		}
		kill(runs[0])
	}
}

func testKilled(s site) {
	s.put("audits/mine.txt", "work/mine.txt")
	r, _ := s.begin(evening)
	kill(r)
	s.wantState(Interrupted)
	rerun, ctx, err := Begin(s.Context(), s.out(), s.at("work"), evening.Add(time.Hour))
	check(s.T, err)
	if rerun.Out() != r.Out() || !rerun.Resumed() || s.wantState(Running).Attempt != 2 {
		s.Errorf("the rerun goes to %s, resumed %v", rerun.Out(), rerun.Resumed())
	}
	check(s.T, rerun.Adopt(ctx, "data", "files"))
	_, err = rerun.Scratch().Stat(ctx, "stage/part")
	check(s.T, err)
	kill(rerun)

	nextNight, ctx := s.begin(evening.Add(24 * time.Hour))
	check(s.T, nextNight.End(ctx, nil, false))
	s.wantLeft("audits/mine.txt", "work/mine.txt")
}

func testDates(s site) {
	for _, step := range []struct {
		hours int
		want  string
	}{
		{0, "2026-03-01"},
		{1, "2026-03-01"},  // a retry after midnight
		{24, "2026-03-02"}, // the next night
		{35, "2026-03-02"}, {46, "2026-03-02"}, {57, "2026-03-02"}, {68, "2026-03-02"},
		{73, "2026-03-05"}, // too old, however lately tried
	} {
		r, ctx := s.begin(evening.Add(time.Duration(step.hours) * time.Hour).In(time.FixedZone("east", 3*3600)))
		if r.Date() != step.want {
			s.Errorf("after %d hours the date is %s, want %s", step.hours, r.Date(), step.want)
		}
		check(s.T, r.End(ctx, errBroken, false))
	}
	if got := s.wantState(Failed); got.Error != "broken" {
		s.Errorf("the error is %q", got.Error)
	}
}

func testCancel(s site) {
	s.put("work/mine.txt")
	wantError(s.T, Cancel(s.Context(), s.out(), s.at("work")), ErrNoRun)
	r, ctx := s.begin(evening)
	ended := make(chan error)
	context.AfterFunc(ctx, func() { ended <- r.End(ctx, ctx.Err(), false) })
	check(s.T, Cancel(s.Context(), r.Out(), s.at("unknown")))
	check(s.T, <-ended)
	wantError(s.T, context.Cause(ctx), ErrCancelled)
	s.wantState(Cancelled)

	next, ctx := s.begin(evening.Add(time.Hour))
	time.Sleep(beat) // in which the old request must go unheard
	if next.Date() != "2026-03-02" || ctx.Err() != nil {
		s.Errorf("after a cancel the date is %s; %v", next.Date(), context.Cause(ctx))
	}
	check(s.T, next.End(s.Context(), nil, false))
	s.wantLeft("work/mine.txt")
}

func testLost(s site) {
	r, ctx := s.begin(evening)
	check(s.T, s.store().Delete(ctx, "audits/2026-03-01/"+outLockKey))
	s.eventually(func() bool {
		check(s.T, s.store().Delete(s.Context(), "audits/2026-03-01/"+outLockKey)) // a renewal may have been under way
		return ctx.Err() != nil
	})
	wantError(s.T, context.Cause(ctx), ErrLost)
	wantError(s.T, r.Check(s.Context()), ErrLost)
	check(s.T, r.End(ctx, context.Cause(ctx), false))
}

func testClean(s site) {
	kept := []string{"audits/2026-02-28/result.json", "audits/notes/mine.txt", "work/mine.txt"}
	s.put(kept...)
	r, _ := s.begin(evening)
	kill(r)
	var tidied sync.Map
	var forgotten string
	check(s.T, Clean(s.Context(), s.out(), s.at("work"),
		func(_ context.Context, out *storage.Store) error { tidied.Store(out.Location(""), true); return nil },
		func(id string) error { forgotten = id; return nil }))
	for name, want := range map[string]bool{"2026-02-28": true, "2026-03-01": true, "notes": false} {
		if _, got := tidied.Load(s.at("audits/" + name)); got != want {
			s.Errorf("%s tidied: %v", name, got)
		}
	}
	if forgotten != r.ID() {
		s.Errorf("forgot %q, want %q", forgotten, r.ID())
	}
	s.wantLeft(kept...)
}

func testFormats(s site) {
	p, err := locate(s.out(), s.at("work"))
	check(s.T, err)
	check(s.T, p.folder.Put(s.Context(), recordKey, []byte(`{"format": 2, "date": {}}`)))
	if err := s.try("work", evening); err == nil || !strings.Contains(err.Error(), "newer embaudit") {
		s.Errorf("a newer record gives %v", err)
	}
	check(s.T, p.folder.Put(s.Context(), recordKey, []byte(`{"format": 1, "da`)))
	check(s.T, s.try("work", evening))
}

func TestCancellingAFailedRunFreesItsDate(t *testing.T) {
	s := site{t, t.TempDir()}
	r, ctx := s.begin(evening)
	check(t, r.End(ctx, errBroken, false))
	check(t, Cancel(t.Context(), s.out(), s.at("work")))
	s.wantState(Cancelled)
	if r, ctx = s.begin(evening.Add(time.Hour)); r.Date() != "2026-03-02" {
		t.Errorf("the date is %s", r.Date())
	}
	check(t, r.End(ctx, nil, false))
}

func TestOuts(t *testing.T) {
	s := site{t, t.TempDir()}
	s.put("a-2026-01-02.v1/x", "a-2026-01-03.v1/x", "a-2026-01-04.v2/x", "a-2026-13-01.v1/x", "b-2026-01-05.v1/x", "a/x")
	got, err := Outs(t.Context(), s.at("a-{date}.v1/in/{date}"))
	if want := []string{s.at("a-2026-01-03.v1/in/2026-01-03"), s.at("a-2026-01-02.v1/in/2026-01-02")}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOutIsAFile(t *testing.T) {
	s := site{t, t.TempDir()}
	s.put("audits")
	wantError(t, s.try("work", evening), storage.ErrConfig)
	s.wantLeft("audits")
}

// kill leaves what kill -9 leaves.
func kill(r *Run) {
	r.stopBeat()
	for _, l := range []lock{r.own, r.outLock} {
		switch l := l.(type) {
		case *fileLock:
			_ = l.file.Close()
		case *lease:
			l.stop()
		}
	}
}

// A site is a place for one test's audits.
type site struct {
	*testing.T
	root string
}

func (s site) at(key string) string { return storage.Join(s.root, key) }
func (s site) out() string          { return s.at("audits/{date}") }

func (s site) store() *storage.Store {
	store, err := storage.New(s.root)
	check(s.T, err)
	return store
}

func (s site) put(keys ...string) {
	for _, key := range keys {
		check(s.T, s.store().Unsynced().Put(s.Context(), key, nil))
	}
}

// begin starts a run that has stored something.
func (s site) begin(now time.Time) (*Run, context.Context) {
	s.Helper()
	r, ctx, err := Begin(s.Context(), s.out(), s.at("work"), now)
	check(s.T, err)
	check(s.T, r.Adopt(ctx, "data", "files"))
	check(s.T, r.Scratch().Unsynced().Put(ctx, "stage/part", nil))
	return r, ctx
}

// try makes a whole run.
func (s site) try(work string, now time.Time) error {
	r, ctx, err := Begin(s.Context(), s.out(), s.at(work), now)
	if err != nil {
		return err
	}
	return r.End(ctx, nil, false)
}

func (s site) wantState(want State) *Record {
	s.Helper()
	r, err := Inspect(s.Context(), s.out(), s.at("work"))
	if err != nil || r == nil || r.State != want {
		s.Fatalf("the record is %+v, %v; want %s", r, err, want)
	}
	return r
}

// wantLeft compares the files and empty folders that are left.
func (s site) wantLeft(want ...string) {
	s.Helper()
	objects, err := s.store().List(s.Context(), "")
	check(s.T, err)
	var got []string
	for _, object := range objects {
		got = append(got, object.Key)
	}
	if !storage.IsS3(s.root) {
		_ = filepath.WalkDir(s.root, func(path string, _ fs.DirEntry, _ error) error {
			if entries, err := os.ReadDir(path); err == nil && len(entries) == 0 {
				got = append(got, strings.TrimPrefix(path, s.root))
			}
			return nil
		})
	}
	if !slices.Equal(got, want) {
		s.Errorf("left %q, want %q", got, want)
	}
}

func (s site) eventually(done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(beat / 4) {
		if time.Now().After(deadline) {
			s.Fatal("timed out")
		}
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
