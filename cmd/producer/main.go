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
	root.AddCommand(runCommand(), planCommand(), reportCommand(), statusCommand(), cancelCommand(), cleanCommand())
	cli.Main(root)
}
