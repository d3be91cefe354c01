package surface

import (
	"go/ast"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/embaudit/embaudit/internal/testenv"
)

// A command is what one --help says.
type command struct {
	name, usage, about string
	flags              []commandFlag
	inherited          []commandFlag
}

type commandFlag struct{ short, long, value, about string }

var (
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)(?: (\S+))?  +(.*)$`)
	commandLine = regexp.MustCompile(`(?m)^  (\w+) `)
)

// commands returns a command and, after it, all those below it.
func commands(t *testing.T, binary string, path ...string) []command {
	out, err := exec.CommandContext(t.Context(), binary, slices.Concat(path[1:], []string{"--help"})...).Output()
	must(t, err)
	paragraph := func(heading string) string {
		_, text, _ := strings.Cut(string(out), "\n"+heading+":\n")
		text, _, _ = strings.Cut(text, "\n\n")
		return text
	}
	flags := func(heading string) (flags []commandFlag) {
		for _, m := range flagLine.FindAllStringSubmatch(paragraph(heading), -1) {
			flags = append(flags, commandFlag{m[1], m[2], m[3], m[4]})
		}
		return flags
	}
	about, _, _ := strings.Cut(string(out), "\n\n")
	all := []command{{
		name: strings.Join(path, " "), usage: strings.TrimSpace(paragraph("Usage")), about: strings.TrimSuffix(about, ".") + ".",
		flags: flags("Flags"), inherited: flags("Global Flags"),
	}}
	if len(all[0].flags) == 0 {
		t.Fatalf("found no flags in:\n%s", out)
	}
	for _, m := range commandLine.FindAllStringSubmatch(paragraph("Available Commands"), -1) {
		if m[1] != "help" {
			all = append(all, commands(t, binary, slices.Concat(path, m[1:])...)...)
		}
	}
	return all
}

func TestCommandReference(t *testing.T) {
	// Go reuses a test's result unless a file that the test itself opened has changed.
	for range nodes[*ast.File](t, "cmd/**/*.go") {
		continue
	}
	var lines []string
	var page strings.Builder
	for _, binary := range []string{"producer", "worker"} {
		for _, c := range commands(t, testenv.Binary(t, binary), binary) {
			lines = append(lines, c.name)
			for _, f := range slices.Concat(c.flags, c.inherited) {
				// The name of a flag's value is prose. Whether it takes one is not.
				line := c.name + " " + f.long
				if f.value != "" {
					line += " VALUE"
				}
				if lines = append(lines, line); f.short != "" {
					lines = append(lines, c.name+" "+f.short)
				}
			}
			if !strings.Contains(c.name, " completion") {
				page.WriteString(c.markdown())
			}
		}
	}
	section(t, "docs/reference/commands.md", "commands", page.String())
	promised(t, "api/cli.txt", lines)
}

func (c command) markdown() string {
	text := "\n### " + code(c.name) + "\n\n" + c.about + "\n\n```text\n" + strings.ReplaceAll(c.usage, "\n  ", "\n") + "\n```\n"
	rows := [][]string{{"Flag", "Meaning"}}
	for _, f := range c.flags {
		if f.long != "--help" {
			rows = append(rows, []string{code(strings.TrimSpace(f.long + " " + strings.ToUpper(f.value))), f.about})
		}
	}
	if len(rows) > 1 {
		text += "\n" + table(rows...)
	}
	return text
}
