package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/embaudit/embaudit/cmd/internal/cli"
	"github.com/embaudit/embaudit/pipeline"
	"github.com/embaudit/embaudit/pipeline/spec"
)

func reportCommand() *cobra.Command {
	return withSpec(&cobra.Command{
		Use:   "report",
		Short: "Rebuild report.html from a stored audit",
		Long: `Rebuild report.html from a stored audit, and print where it is. The input is
not read. If out contains {date}, the audit of --date is used, or else the
latest finished one.`,
		Example: `  producer report audit.yaml
  producer report --out 's3://audits/{date}'`,
	}, func(cmd *cobra.Command, s *spec.Spec) error {
		location, err := pipeline.Report(cmd.Context(), s)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), cli.Printable(location))
		return err
	})
}
