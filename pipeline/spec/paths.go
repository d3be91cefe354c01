package spec

import (
	"path/filepath"
	"reflect"
	"strings"
)

// WorkDir returns Work or, by default, a hidden folder in the undated part of Out.
func (s *Spec) WorkDir() string {
	if s.Work != "" {
		return s.Work
	}
	folder := strings.TrimSuffix(s.Out, "/") + "/"
	if before, _, dated := strings.Cut(folder, "{date}"); dated {
		folder = before[:strings.LastIndex(before, "/")+1]
	}
	return folder + ".embaudit"
}

// Absolute returns a copy whose paths do not depend on the working directory.
func (s *Spec) Absolute() *Spec {
	abs := *s
	root := reflect.ValueOf(&abs).Elem()
	for _, field := range (setting{value: root, preset: root}).descendants() {
		if field.isLocalPath(field.value.String()) {
			if path, err := filepath.Abs(field.value.String()); err == nil {
				field.value.SetString(path)
			}
		}
	}
	return &abs
}

// isLocalPath reports whether the text, as this setting's value, names a local file.
func (s setting) isLocalPath(text string) bool {
	return s.tag.Get("spec") == "path" && text != "" && !strings.Contains(text, "://") && (s.key != "baseline" || !beside(text))
}

func beside(baseline string) bool { return baseline == Previous || baseline == LastPassed }
