package main

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/embaudit/embaudit/cmd/internal/cli"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func planCommand() *cobra.Command {
	var opts pipeline.PlanOptions
	cmd := withSpec(&cobra.Command{
		Use:   "plan",
		Short: "Check a spec and estimate its audit, without running it",
		Long: `Check a spec and its input's header, and estimate the audit for the given
workers, each with the given threads and memory. The times assume cores like
this machine's. Nothing is written.`,
		Example: `  producer plan --data embeddings.parquet
  producer plan nightly.yaml --workers 20 --threads 8 --memory 16GiB`,
	}, func(cmd *cobra.Command, s *spec.Spec) error {
		if s.Out == "" {
			s.Out = "." // only whether it is in S3 matters
		}
		estimate, err := pipeline.Plan(cmd.Context(), s, opts)
		if err == nil {
			printEstimate(cmd.OutOrStdout(), estimate, opts.Workers)
		}
		return err
	})
	cmd.Flags().IntVar(&opts.Workers, "workers", 0, "workers to plan for (default: none, the producer does the tasks)")
	cli.SizeFlag(cmd.Flags(), &opts.NetworkRate, "network-rate", "bytes a second between one process and S3, each way (default: 200MB)")
	cmd.Flags().DurationVar(&opts.NetworkLatency, "network-latency", 0, "time that S3 takes to answer a request (default: 20ms)")
	cli.ResourceFlags(cmd.Flags(), &opts.Resources)
	return cmd
}

func printEstimate(w io.Writer, e *pipeline.Estimate, workers int) {
	l := &listing{w: w}
	bytes := func(n int64) string { return humanize.IBytes(uint64(n)) }
	l.data(e.Rows, e.Dims)
	l.line("Shards", "%s of up to %s rows", humanize.Comma(int64(e.Shards)), humanize.Comma(int64(e.ShardRows)))
	if e.Means != "" {
		l.line("Means", "%s", e.Means)
	}
	l.line("Tasks", "about %s", humanize.Comma(int64(e.Tasks)))
	if e.Requests > 0 {
		l.line("Requests", "about %s to S3", humanize.Comma(int64(e.Requests)))
	}
	l.line("Memory", "at least %s MiB for each process; %s holds all of a worker's shards", humanize.Comma(e.LeastMemory>>20), bytes(e.AmpleMemory))
	l.line("Scratch", "about %s", bytes(e.Scratch))
	where := fmt.Sprintf("%d threads", e.Threads)
	if workers > 0 {
		where = fmt.Sprintf("%d workers of %s", workers, where)
	}
	l.line("Time", "about %s on %s", roughly(e.Time), where)
	for _, stage := range e.Stages {
		var requests string
		if e.Requests > 0 {
			requests = fmt.Sprintf(" %9d requests", stage.Requests)
		}
		l.line("Time", "  %-11s %9s %8d tasks%s", stage.Name, roughly(stage.Time), stage.Tasks, requests)
	}
	for _, warning := range e.Warnings {
		l.line("Warnings", "%s", warning)
	}
}

func roughly(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
