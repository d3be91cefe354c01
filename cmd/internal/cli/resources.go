package cli

import (
	"cmp"
	"errors"
	"math"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/embaudit/embaudit/internal/machine"
	"github.com/embaudit/embaudit/pipeline"
)

// ResourceFlags adds the flags that bound a process.
func ResourceFlags(flags *pflag.FlagSet, r *pipeline.Resources) {
	flags.IntVar(&r.Threads, "threads", 0, "threads to compute on (default: the usable cores)")
	SizeFlag(flags, &r.Memory, "memory", "bound on memory, such as 4GiB (default: 90% of the container's limit, or half of the machine's)")
	flags.StringVar(&r.CacheDir, "cache-dir", "", "`folder` for what does not fit in memory (default: the temporary folder)")
	SizeFlag(flags, &r.CacheSize, "cache-size", "bound on the disk cache (default: half of the free space)")
}

// QueueFlags adds the flags that name a queue.
func QueueFlags(flags *pflag.FlagSet, url, namespace *string) {
	flags.StringVar(url, "redis", "", "the queue's `URL`: redis://[user:password@]host:port/db, or rediss:// for TLS")
	flags.StringVar(namespace, "namespace", "default", "a `name` that keeps groups of workers apart on one Redis")
}

// Confine tells the Go runtime of the bounds, which only a whole process can do.
func Confine(r pipeline.Resources) {
	// The runtime's limit is soft, and leaves out the program's own code.
	const code = 16 << 20
	limit := max(cmp.Or(r.Memory, machine.Memory())/10*9-code, code)
	debug.SetMemoryLimit(min(limit, debug.SetMemoryLimit(-1)))
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the heap is mostly floats, which cost nothing to scan
	}
	if r.Threads > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(min(r.Threads, runtime.NumCPU()))
	}
}

// SizeFlag adds a flag that takes a number of bytes.
func SizeFlag(flags *pflag.FlagSet, bytes *int64, name, usage string) {
	flags.Var((*size)(bytes), name, usage)
}

// A size is a flag's number of bytes.
type size int64

func (s *size) Type() string { return "size" }

func (s *size) String() string {
	if *s == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*s))
}

func (s *size) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt64 {
		return errors.New("not a size such as 512MiB or 4GB")
	}
	*s = size(n)
	return nil
}
