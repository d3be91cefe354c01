// Package machine tells what a process may use when nobody says.
package machine

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

// Threads returns the usable cores. Go's own count respects a container's limit.
func Threads() int { return runtime.GOMAXPROCS(0) }

// Memory returns nine tenths of the container's limit or, without one, half of
// the machine's memory.
func Memory() int64 {
	total := memory.TotalMemory()
	if limit, err := memlimit.FromCgroup(); err == nil && limit < total {
		return int64(limit / 10 * 9)
	}
	return int64(total / 2)
}

// CPUTime returns the time that this process has spent on all cores.
func CPUTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // it fails only on wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
