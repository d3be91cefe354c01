package main

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/embaudit/embaudit/cmd/internal/cli"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
	"github.com/embaudit/embaudit/storage"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := withSpec(&cobra.Command{
		Use:   "status",
		Short: "Tell how the latest run stands",
		Long: `Tell whether the latest run is running, interrupted, failed, cancelled or
finished. The exit code is 0 in each case, and 2 if there is no run.`,
		Example: `  producer status audit.yaml
  producer status --out 's3://bucket/audits/{date}' --json`,
	}, func(cmd *cobra.Command, s *spec.Spec) error {
		status, err := pipeline.Status(cmd.Context(), s)
		if err != nil {
			return explainNoRun(err)
		}
		if asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(status)
		}
		printStatus(cmd.OutOrStdout(), status)
		return nil
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, for scripts")
	return cmd
}

func explainNoRun(err error) error {
	if errors.Is(err, pipeline.ErrNoRun) {
		return cli.Usagef("%w\nGive out and work as the run had them, with any {date} and --date.", err)
	}
	return err
}

func printStatus(w io.Writer, s *pipeline.RunStatus) {
	l := &listing{w: w}
	when := func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC, " + humanize.Time(t) }
	l.line("State", "%s", s.State)
	l.line("Out", "%s", s.Out)
	l.line("Started", "%s", when(s.Started))
	for _, w := range s.SetAside {
		l.line("Set aside", "%s: %s", w.Worker, w.Reason)
	}
	if s.State == "finished" {
		l.line("Finished", "%s", when(s.Updated))
		l.gates(s.Gates)
		l.line("Report", "%s", storage.Join(s.Out, "report.html"))
		return
	}
	l.line("Last seen", "%s", when(s.Updated))
	l.line("Producer", "process %d on %s, attempt %d", s.PID, s.Host, s.Attempt)
	if s.Total > 0 {
		l.line("Stage", "%s, %s of %s", s.Stage, humanize.Comma(s.Done), humanize.Comma(s.Total))
	} else if s.Stage != "" {
		l.line("Stage", "%s", s.Stage)
	}
	for _, task := range s.Slow {
		l.line("Slow", "%s, on %s: last progress %s", task.Task, task.Worker, humanize.Time(task.Since))
	}
	for line := range strings.Lines(s.Error) {
		l.line("Error", "%s", strings.TrimSpace(line))
	}
	if s.State != "running" {
		l.line("Next", "%s", cli.Advise("`producer run` takes the work up again, and `producer clean` discards it"))
	}
}
