package spec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxFileSize = 16 << 20

// An Error is a fault in the settings.
type Error struct {
	Source  string // the file and line, when the setting came from one
	Key     string // such as "summary.gamma"
	Message string
}

func (e *Error) Error() string {
	parts := []string{e.Source, e.Key, e.Message}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

func errorf(key, format string, args ...any) *Error {
	return &Error{Key: key, Message: fmt.Sprintf(format, args...)}
}

// Load reads a YAML or JSON file over the defaults. Relative paths in it are
// taken from the file's folder. Load checks keys and types; [Spec.Validate]
// checks the values.
func Load(path string) (*Spec, error) {
	root, err := readYAML(path)
	if err != nil {
		return nil, &Error{Source: path, Message: err.Error()}
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	s := Default()
	if err := s.apply(decoder{file: path, dir: dir}, root); err != nil {
		return nil, err
	}
	return s, nil
}

// Set changes one setting, as in Set("summary.gamma", "0.5"). The value is
// YAML, and an empty one restores the default. One that is not YAML, such as *
// or a lone |, is taken as text, since a shell has removed any quotes around it.
func (s *Spec) Set(key, value string) error {
	node, notYAML := parseYAML([]byte(value))
	if notYAML != nil || len(value) == 1 && value != "~" {
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	}
	for _, name := range slices.Backward(strings.Split(key, ".")) {
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: name}, node}}
	}
	err := s.apply(decoder{}, node)
	if err != nil && notYAML != nil && strings.ContainsAny(value, "[{") {
		return errorf(key, "%q is not a YAML value (%v)", value, notYAML)
	}
	return err
}

func (s *Spec) apply(d decoder, root *yaml.Node) error {
	return d.decode(root, setting{value: reflect.ValueOf(s).Elem(), preset: reflect.ValueOf(Default()).Elem()})
}

func readYAML(path string) (*yaml.Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	const hint = "a spec is YAML, indented with spaces and not tabs, and data goes after --data"
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("larger than %d MiB; %s", maxFileSize>>20, hint)
	}
	root, err := parseYAML(text)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, hint)
	}
	return root, nil
}

func parseYAML(text []byte) (*yaml.Node, error) {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag}
	for {
		var doc yaml.Node
		switch err := documents.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case doc.Content[0].ShortTag() == nullTag:
		case root.ShortTag() != nullTag:
			return nil, fmt.Errorf("line %d: a second YAML document begins here", doc.Line)
		default:
			root = doc.Content[0]
		}
	}
}
