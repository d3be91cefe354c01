// Package cli is what the producer and worker commands share: flags with their
// variables, logging, signals and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/embaudit/embaudit/engine/gram"
	"github.com/embaudit/embaudit/internal/version"
	"github.com/embaudit/embaudit/pipeline"
)

// The exit codes.
const (
	exitDone    = 0
	exitFailed  = 1 // a rerun resumes
	exitInvalid = 2
	exitGate    = 3
)

// ErrGate is what a command returns when the audit is done but a gate failed.
var ErrGate = errors.New("a gate failed")

type usageError struct{ error }

// Usagef returns the error for a fault in the command line.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs a command and exits. The command's context ends at the first
// SIGINT or SIGTERM; a second one kills the process. Commands log to [slog.Default].
func Main(root *cobra.Command) {
	abortOnCrash()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	ctx, hangUp := context.WithCancelCause(ctx)

	var logging logFlags
	logging.register(root.PersistentFlags())
	startLog := sync.OnceValue(func() error { return logging.install(ctx, hangUp) })
	running := false // until then, every error is one of usage
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := errors.Join(readVariables(cmd.Flags()), startLog()); err != nil {
			return err
		}
		running = true
		return nil
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = version.String()
	if path, err := gram.CPUPath(); err == nil {
		root.Version += ", CPU path " + path
	}
	if InPackage() {
		rename(root)
	}

	cmd, err := root.ExecuteContextC(ctx)
	Console.Close()
	if err != nil && !running {
		_ = startLog() // a wrong flag is told in the format of those before it
		err = Usagef("%w\nRun '%s --help' for usage.", err, cmd.CommandPath())
	}
	code := exitCode(err)
	switch {
	case err == nil:
	case Events != nil:
		Events.fail(err, code, ctx.Err() != nil)
	case logging.format == "json":
		slog.Error(err.Error(), "exit_code", code)
	default:
		lines := strings.Split(err.Error(), "\n")
		for i, line := range lines {
			lines[i] = Printable(line)
		}
		fmt.Fprintf(Console, "%s: %s\n", root.Name(), strings.Join(lines, "\n  "))
	}
	os.Exit(code)
}

// abortOnCrash makes a panic or a fatal error end the process by SIGABRT. Go
// would exit 2, which tells a scheduler that the input is wrong. It still does
// as process 1 of a container, which its own signals cannot kill.
func abortOnCrash() {
	debug.SetTraceback("crash")
	if os.Getenv("GOTRACEBACK") != "crash" { // a core dump is gigabytes, and holds credentials
		_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
	}
}

func exitCode(err error) int {
	_, usage := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, ErrGate):
		return exitGate
	case usage || pipeline.IsInvalid(err):
		return exitInvalid
	}
	return exitFailed
}

// readVariables gives each flag that was left out the value of its EMBAUDIT_* variable.
func readVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "EMBAUDIT_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !f.Changed && f.Name != "help" && f.Name != "version" {
			if cause := flags.Set(f.Name, value); cause != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, cause))
			}
		}
	})
	return err
}
