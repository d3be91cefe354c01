package cli

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/pflag"
)

type logFlags struct{ format, level string }

func (f *logFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.format, "log-format", "text", "`format` of the log on stderr: text, json, or events for a program that drives this one")
	flags.StringVar(&f.level, "log-level", "info", "least `level` logged: debug, info, warn or error")
}

// install sets up the log. Under events, hangUp is called when their reader has gone.
func (f *logFlags) install(ctx context.Context, hangUp func(error)) error {
	var level slog.Level
	if level.UnmarshalText([]byte(f.level)) != nil {
		return fmt.Errorf("--log-level %q is not one of debug, info, warn, error", f.level)
	}
	logging.Disable() // go-redis would print what our own log already says
	switch f.format {
	case "json":
		Console.bars = false
		slog.SetDefault(slog.New(slog.NewJSONHandler(Console, &slog.HandlerOptions{Level: level})))
	case "events":
		Console.bars = false
		signal.Ignore(syscall.SIGPIPE) // which would end the process before it has tidied up
		stderr := watchedWriter{Console, hangUp}
		Events = newEventStream(stderr)
		go Events.repeat(ctx)
		slog.SetDefault(slog.New(slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: level})).With("event", "log"))
	case "text":
		if Console.bars {
			log.SetFlags(0)
		}
		log.SetOutput(Console)
		slog.SetLogLoggerLevel(level)
	default:
		return fmt.Errorf("--log-format %q is not one of text, json, events", f.format)
	}
	return nil
}

// Printable escapes what a terminal would obey rather than show.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Join_Control) || unicode.IsGraphic(r) || r == '\t' {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
