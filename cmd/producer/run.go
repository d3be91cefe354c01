package main

import (
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/embaudit/embaudit/cmd/internal/cli"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func runCommand() *cobra.Command {
	var opts pipeline.Options
	cmd := withSpec(&cobra.Command{
		Use:   "run",
		Short: "Run an audit, or resume one that was interrupted",
		Example: `  producer run --data embeddings.parquet --out audit
  producer run --data vectors.npy --set data.metadata=labels.csv --out audit
  producer run audit.yaml --set summary.prototypes=500 --memory 2GiB
  producer run nightly.yaml --date 2026-03-05
  producer run nightly.yaml --redis redis://localhost:6379`,
	}, func(cmd *cobra.Command, s *spec.Spec) error {
		cli.Confine(opts.Resources)
		opts.Log, opts.Progress = slog.Default(), cli.Console.Progress
		outcome, err := pipeline.Run(cmd.Context(), s, opts)
		if err != nil {
			return err
		}
		cli.Console.Close()
		printOutcome(cmd.OutOrStdout(), outcome)
		if !outcome.Result.Passed() {
			return cli.ErrGate
		}
		return nil
	})
	flags := cmd.Flags()
	cli.ResourceFlags(flags, &opts.Resources)
	cli.QueueFlags(flags, &opts.Redis, &opts.Namespace)
	flags.DurationVar(&opts.WorkerWait, "worker-wait", 5*time.Minute, "how long to go on with no worker alive")
	flags.BoolVar(&opts.KeepScratch, "keep-scratch", false, "leave shards and stage outputs for later runs to reuse")
	flags.StringVar(&opts.Once, "once", "", "if the latest audit finished under this `name`, print it and exit as it did; for schedulers that retry")
	flags.StringVar(&opts.MetricsFile, "metrics-file", "", "write Prometheus metrics to this `file`, after a failure too")
	return cmd
}
