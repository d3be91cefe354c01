package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestBarShowsAnETAThatIgnoresResumedWork(t *testing.T) {
	var screen strings.Builder
	clock := time.Now()
	term := &Terminal{out: &screen, now: func() time.Time { return clock }, bars: true}
	term.Progress("tiles", 0, 0)
	term.Progress("tiles", 40, 100)
	clock = clock.Add(2 * time.Second)
	term.Progress("tiles", 50, 100)
	fmt.Fprintln(term, "a log line")
	term.Close()

	bar := "tiles       ████████████░░░░░░░░░░░░  50%  ETA 10s"
	want := strings.Join([]string{"", "tiles       ...", bar, "a log line\n" + bar, "tiles       2.0s\n"}, eraseLine)
	if screen.String() != want {
		t.Errorf("got  %q\nwant %q", screen.String(), want)
	}
}

func TestPrintable(t *testing.T) {
	if got, want := Printable("café \x1b[2J\r\n文\u202e"), `café \x1b[2J\r\n文\u202e`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
