// Producer audits a model's embeddings, on this machine or with workers on a queue.
package main

import (
	"github.com/spf13/cobra"

	"github.com/embaudit/embaudit/cmd/internal/cli"
)

func main() {
	root := &cobra.Command{
		Use:   "producer",
		Short: "Audit a model's embeddings",
		Long: `Audit a model's embeddings: find the typical rows (prototypes) and those that
they miss (criticisms), test which concepts drive a classifier, and tell what
changed since the last audit.

Each flag can also be a variable: --cache-dir is EMBAUDIT_CACHE_DIR.

Exit codes: 0 done; 1 the run failed, and a rerun resumes it; 2 wrong flags,
spec or input; 3 done, but a gate failed.`,
		Example: `  producer run --data embeddings.parquet --out audit
  producer run audit.yaml --redis redis://localhost:6379`,
	}
	root.AddCommand(runCommand(), planCommand(), showCommand(), reportCommand(), statusCommand(), cancelCommand(), cleanCommand())
	if cli.InPackage() { // the package does this command itself, so it is here only to be listed
		root.AddCommand(&cobra.Command{
			Use: "embed", Short: "Embed texts or images, and write the files for an audit",
			RunE: func(*cobra.Command, []string) error {
				return cli.Usagef("run it as `embaudit embed`, with no flag before embed")
			},
		})
	}
	cli.Main(root)
}
