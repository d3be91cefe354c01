package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// The Python package installs the commands under these names. Help and advice
// then use them, so that they work as printed.
var packageNames = map[string]string{"producer": "embaudit", "worker": "embaudit-worker"}

// InPackage reports whether this process runs under a name that the Python package gave it.
func InPackage() bool {
	name := filepath.Base(os.Args[0])
	return name == packageNames["producer"] || name == packageNames["worker"]
}

// Advise returns a message whose advice, such as `producer clean`, names the command as it is installed.
func Advise(message string) string {
	if !InPackage() {
		return message
	}
	return strings.ReplaceAll(message, "`producer ", "`"+packageNames["producer"]+" ")
}

// rename gives a command, and its help, the package's names.
func rename(root *cobra.Command) {
	old := root.Name()
	root.Use = strings.Replace(root.Use, old, packageNames[old], 1)
	for _, cmd := range append(root.Commands(), root) {
		cmd.Example = strings.ReplaceAll(cmd.Example, "  "+old+" ", "  "+packageNames[old]+" ")
		cmd.Long = strings.ReplaceAll(cmd.Long, `"producer `, `"`+packageNames["producer"]+" ")
	}
}
