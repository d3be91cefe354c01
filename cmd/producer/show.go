package main

import (
	"github.com/spf13/cobra"

	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func showCommand() *cobra.Command {
	var opts pipeline.LoadOptions
	cmd := withSpec(&cobra.Command{
		Use:   "show",
		Short: "Print what a stored audit found, or copy it",
		Long: `Check a stored audit and print what it found, as its run did. If out contains
{date}, the latest finished audit is used. The exit code is 0 whatever its
gates said.`,
		Example: `  producer show audit.yaml
  producer show --out 's3://audits/{date}' --copy-to latest`,
	}, func(cmd *cobra.Command, s *spec.Spec) error {
		outcome, err := pipeline.Load(cmd.Context(), s, opts)
		if err != nil {
			return err
		}
		printOutcome(cmd.OutOrStdout(), outcome)
		return nil
	})
	cmd.Flags().StringVar(&opts.CopyTo, "copy-to", "", "also copy the audit to this `path`, a folder or s3:// prefix, in place of any audit there")
	cmd.Flags().BoolVar(&opts.SkipRows, "skip-rows", false, "leave the per-row table out of the check and the copy")
	return cmd
}
