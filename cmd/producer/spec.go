package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/embaudit/embaudit/cmd/internal/cli"
	"github.com/embaudit/embaudit/pipeline/spec"
)

// withSpec makes cmd take a spec from its argument and flags, and pass it to run.
func withSpec(cmd *cobra.Command, run func(*cobra.Command, *spec.Spec) error) *cobra.Command {
	flags := cmd.Flags()
	flags.SortFlags = false
	data := flags.String("data", "", "the embeddings' `path`: a file, folder, s3:// prefix or glob")
	out := flags.String("out", "", "the results' `path`: a folder or s3:// prefix, which may contain {date}")
	date := flags.String("date", "", "what {date} stands for in place of today, as `YYYY-MM-DD`")
	sets := flags.StringArray("set", nil, "change one setting of the spec, as `KEY=VALUE` with a YAML value; may be repeated")

	cmd.Use += " [SPEC.yaml]"
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 1 {
			return cli.Usagef("expected at most one spec file, not %d arguments; put a glob after --data in quotes", len(args))
		}
		return nil
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		s := spec.Default()
		if len(args) == 1 {
			if s, err = spec.Load(args[0]); err != nil {
				return err
			}
		}
		for _, set := range *sets {
			key, value, ok := strings.Cut(set, "=")
			if !ok {
				return cli.Usagef("--set takes KEY=VALUE, as in --set summary.prototypes=50, not %q", set)
			}
			if err := s.Set(key, value); err != nil {
				return err
			}
		}
		s.Data.Path, s.Out, s.Date = cmp.Or(*data, s.Data.Path), cmp.Or(*out, s.Out), *date
		return run(cmd, s)
	}
	return cmd
}
