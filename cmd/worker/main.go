// Worker does the tasks that producers put on a queue.
package main

import (
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/embaudit/embaudit/cmd/internal/cli"
	"github.com/embaudit/embaudit/pipeline"
)

func main() {
	var opts pipeline.WorkerOptions
	root := &cobra.Command{
		Use:   "worker --redis URL",
		Short: "Do the tasks of audits",
		Long: `Do the tasks of any audit run with "producer run --redis URL" in the same
namespace. Start as many workers as you like, before or during a run, and stop
them at any time: the result stays the same.

A worker must reach each audit's scratch: the same folder at the same path, or
S3 through its own AWS_* variables or profile.

On SIGTERM or Ctrl-C it takes no more tasks, finishes those it has, and exits.

Each flag can also be a variable: --redis is EMBAUDIT_REDIS, which keeps a
password out of the process list.

Exit codes: 0 stopped by a signal; 1 Redis turned it down; 2 wrong flags.`,
		Example: `  worker --redis redis://localhost:6379
  worker --redis rediss://queue:6380 --threads 8 --memory 16GiB --cache-dir /cache
  worker --redis redis://queue:6379 --listen :9090 --log-format json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cli.Confine(opts.Resources)
			opts.Log = slog.Default()
			return pipeline.Serve(cmd.Context(), opts)
		},
	}
	flags := root.Flags()
	cli.QueueFlags(flags, &opts.Redis, &opts.Namespace)
	cli.ResourceFlags(flags, &opts.Resources)
	flags.StringVar(&opts.Listen, "listen", "", "serve /healthz, /readyz and /metrics on this `address`, such as :9090")
	flags.DurationVar(&opts.DrainTimeout, "drain-timeout", 25*time.Second, "how long running tasks may go on after SIGTERM, before they are handed back")
	cli.Main(root)
}
