package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

// Console is the process's stderr.
var Console = &Terminal{out: os.Stderr, now: time.Now, bars: term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"}

const (
	redrawEvery = 100 * time.Millisecond
	logEvery    = 30 * time.Second
	barCells    = 24
	eraseLine   = "\r\x1b[K"
)

// A Terminal shows progress between log lines: as a bar on a real terminal,
// and elsewhere as a line in the log now and then.
type Terminal struct {
	out  io.Writer
	now  func() time.Time
	bars bool

	mu           sync.Mutex
	stage        string
	began, shown time.Time
	// The rate counts from the first work seen, since a resumed stage starts with a jump.
	firstDone int64
	firstAt   time.Time
	bar       string // on the screen now
}

// Write prints a log line above the bar.
func (t *Terminal) Write(line []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := Advise(string(line))
	if t.bar != "" {
		text = eraseLine + text + t.bar
	}
	_, err := io.WriteString(t.out, text)
	return len(line), err
}

// Progress is for [pipeline.Options].
func (t *Terminal) Progress(stage string, done, total int64) {
	if Events != nil {
		Events.progress(stage, done, total)
	} else if started, due := t.update(stage, done, total); started && !t.bars {
		slog.Info("stage started", "stage", stage)
	} else if due && !t.bars {
		slog.Info("progress", "in", stage, "done", done, "total", total)
	}
}

func (t *Terminal) update(stage string, done, total int64) (started, due bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	if started = stage != t.stage; started {
		t.finishStage()
		t.stage, t.began, t.shown, t.firstDone = stage, now, now, 0
	}
	if t.firstDone == 0 {
		t.firstDone, t.firstAt = done, now
	}
	if due = now.Sub(t.shown) >= logEvery || (t.bars && now.Sub(t.shown) >= redrawEvery); due {
		t.shown = now
	}
	if t.bars && (started || due) {
		t.bar = fmt.Sprintf("%-11s %s", stage, t.gauge(done, total, now))
		fmt.Fprint(t.out, eraseLine, t.bar)
	}
	return started, due
}

func (t *Terminal) gauge(done, total int64, now time.Time) string {
	if total == 0 || done > total {
		if done == 0 {
			return "..."
		}
		return humanize.Comma(done)
	}
	full := int(barCells * done / total)
	text := fmt.Sprintf("%s%s %3d%%", strings.Repeat("█", full), strings.Repeat("░", barCells-full), 100*done/total)
	if done > t.firstDone {
		left := float64(now.Sub(t.firstAt)) * float64(total-done) / float64(done-t.firstDone)
		text += fmt.Sprintf("  ETA %s", time.Duration(left).Round(time.Second))
	}
	return text
}

func (t *Terminal) finishStage() {
	if t.bar != "" {
		fmt.Fprintf(t.out, "%s%-11s %.1fs\n", eraseLine, t.stage, t.now().Sub(t.began).Seconds())
	}
	t.bar = ""
}

// Close ends the last bar.
func (t *Terminal) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finishStage()
}
