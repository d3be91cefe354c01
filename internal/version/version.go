// Package version names the build.
package version

import (
	"cmp"
	"runtime/debug"
)

const module = "github.com/embaudit/embaudit"

// release is set by the linker in `make dist`.
var release string

// String returns the release's name, or else the version that Go recorded.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module {
				return cmp.Or(release, m.Version, "(devel)")
			}
		}
	}
	return cmp.Or(release, "(devel)")
}
