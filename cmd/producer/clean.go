package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/embaudit/embaudit/cmd/internal/cli"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func cleanCommand() *cobra.Command {
	var opts pipeline.Options
	cmd := withSpec(&cobra.Command{
		Use:   "clean",
		Short: "Delete what stopped runs have left behind",
		Long: `Delete a run's scratch, half-written files, audit folders that no result.json
names and, with --redis, its keys there. Results stay, and so does all that
embaudit did not write. It refuses while a producer is running the audit.`,
		Example: `  producer clean audit.yaml
  producer clean --out 's3://bucket/audits/{date}' --redis redis://localhost:6379`,
	}, func(cmd *cobra.Command, s *spec.Spec) error {
		if err := pipeline.Clean(cmd.Context(), s, opts); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), cli.Printable(fmt.Sprintf("No scratch for %s is left in %s.", s.Out, s.WorkDir())))
		return nil
	})
	cli.QueueFlags(cmd.Flags(), &opts.Redis, &opts.Namespace)
	return cmd
}
