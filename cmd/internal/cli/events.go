package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage/table"
)

// repeatEvery is the longest silence in a run's events.
const repeatEvery = time.Second

var errNoReader = errors.New("nothing reads the events any more")

// Events is the stream of `--log-format events`, and nil under any other format.
var Events *EventStream

// An EventStream tells the program that started a command how it is going: one
// JSON object on each line, whose "event" names its kind. See docs/reference/commands.md.
type EventStream struct {
	log *slog.Logger // not the default one, which --log-level bounds

	mu          sync.Mutex
	stage       string
	done, total int64
	unsent      bool
	sent        time.Time
}

func newEventStream(out io.Writer) *EventStream {
	return &EventStream{log: slog.New(slog.NewJSONHandler(out, nil))}
}

// A watchedWriter calls hangUp when a write fails.
type watchedWriter struct {
	io.Writer
	hangUp func(error)
}

func (w watchedWriter) Write(line []byte) (int, error) {
	n, err := w.Writer.Write(line)
	if err != nil {
		w.hangUp(errNoReader)
	}
	return n, err
}

func (e *EventStream) send(level slog.Level, event, message string, fields ...any) {
	e.log.Log(context.Background(), level, message, append([]any{"event", event}, fields...)...)
}

// Result sends what a command found, as keys and values. A nil stream drops it.
func (e *EventStream) Result(fields ...any) {
	if e != nil {
		e.endStage()
		e.send(slog.LevelInfo, "result", "done", fields...)
	}
}

// progress sends each stage's first and last count, and some between them.
func (e *EventStream) progress(stage string, done, total int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	started := stage != e.stage
	if started && e.unsent {
		e.sendProgress()
	}
	e.stage, e.done, e.total, e.unsent = stage, done, total, true
	if started || time.Since(e.sent) >= redrawEvery {
		e.sendProgress()
	}
}

func (e *EventStream) endStage() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.unsent {
		e.sendProgress()
	}
	e.stage = ""
}

func (e *EventStream) sendProgress() {
	e.unsent, e.sent = false, time.Now()
	e.send(slog.LevelInfo, "progress", "progress", "stage", e.stage, "done", e.done, "total", e.total)
}

// repeat sends the latest progress again until ctx ends, so that a run that is
// only waiting still finds out when its reader has gone.
func (e *EventStream) repeat(ctx context.Context) {
	for tick := time.Tick(repeatEvery); ctx.Err() == nil; <-tick {
		e.mu.Lock()
		if e.stage != "" {
			e.sendProgress()
		}
		e.mu.Unlock()
	}
}

// fail sends the error that ends a command.
func (e *EventStream) fail(err error, code int, interrupted bool) {
	kind, place := "failed", []any{}
	input, ofInput := errors.AsType[*table.Error](err)
	setting, ofSetting := errors.AsType[*spec.Error](err)
	stored, ofStored := errors.AsType[*pipeline.UnreadableError](err)
	switch {
	case code == exitGate:
		kind = "gate"
	case code == exitFailed && interrupted:
		kind = "interrupted"
	case code == exitFailed:
	case ofInput:
		kind, place = "input", placeOf(input)
	case ofStored:
		kind, place = "invalid", []any{"file", stored.Key}
	case ofSetting && setting.Key != "":
		kind, place = "spec", []any{"key", setting.Key}
	case ofSetting:
		kind = "spec"
	default:
		kind = "invalid"
	}
	e.endStage()
	e.send(slog.LevelError, "error", err.Error(), append([]any{"kind", kind, "exit_code", code}, place...)...)
}

func placeOf(e *table.Error) []any {
	place := []any{"file", e.File}
	if e.Row >= 0 {
		place = append(place, "row", e.Row)
	}
	if e.Line > 0 {
		place = append(place, "line", e.Line)
	}
	if e.Column != "" {
		place = append(place, "column", e.Column)
	}
	return place
}
