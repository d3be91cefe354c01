package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/embaudit/embaudit/cmd/internal/cli"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func cancelCommand() *cobra.Command {
	return withSpec(&cobra.Command{
		Use:   "cancel",
		Short: "Stop a run, wherever its producer is",
		Long: `Stop a run, and wait until its producer has exited, with code 1. A later run
reuses the scratch but takes its own {date}.`,
		Example: `  producer cancel audit.yaml`,
	}, func(cmd *cobra.Command, s *spec.Spec) error {
		if err := pipeline.Cancel(cmd.Context(), s); err != nil {
			return explainNoRun(err)
		}
		fmt.Fprintln(cmd.OutOrStdout(), cli.Advise("Cancelled. The scratch is kept for the next run; `producer clean` deletes it."))
		return nil
	})
}
