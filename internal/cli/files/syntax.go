package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	parserLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// unknownAnchor is the one error of the parser's that quotes the text, which may be a password that starts with a star.
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// slips are what a line may have that its author cannot see, or did not mean to leave in.
	slips = []struct {
		pattern *regexp.Regexp
		advice  string
	}{
		{regexp.MustCompile("^\\s*(```|~~~)"), "a Markdown fence; remove it"},
		{regexp.MustCompile(`(^|[:-])\s*\{\{`), "an unrendered {{ }}; render the template first, or put the value in quotes"},
		{regexp.MustCompile(`^ *\t`), "a tab in its indentation; use spaces"},
		{regexp.MustCompile(`(^\s*-?|:)[\x{a0}\x{202f}\x{2007}\x{200b}]`), "a no-break or invisible space; type a plain one"},
	}
)

// syntaxError says where and why a file is no YAML, by lines of the whole file. It quotes nothing of it. It is nil if it finds no fault.
func syntaxError(text []byte) error {
	line, cause := firstFault(text)
	if cause == "" {
		return nil
	}
	// The parser often notices a slip a line or two away from it.
	lines := strings.Split(string(text), "\n")
	for _, near := range []int{line, line + 1, line - 1, line + 2, line - 2} {
		for _, slip := range slips {
			if near >= 1 && near <= len(lines) && slip.pattern.MatchString(lines[near-1]) {
				return fmt.Errorf("line %d: it is not valid YAML: %s. The line has %s", near, cause, slip.advice)
			}
		}
	}
	return fmt.Errorf("line %d: it is not valid YAML: %s", line, cause)
}

func firstFault(text []byte) (line int, cause string) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return 0, ""
		}
		if err == nil {
			if line, cause = badKey(&document); cause != "" {
				return line, cause
			}
			continue
		}
		// The parser names no line for a fault in the first.
		line, cause = 1, parserLine.ReplaceAllString(err.Error(), "")
		if match := parserLine.FindStringSubmatch(err.Error()); match != nil && match[1] != "" {
			line, _ = strconv.Atoi(match[1])
		}
		if match := unknownAnchor.FindStringSubmatch(cause); match != nil {
			before, _, _ := bytes.Cut(text, []byte("*"+match[1]))
			return bytes.Count(before, []byte("\n")) + 1, "unknown anchor referenced; put a value that starts with * in quotes"
		}
		return line, cause
	}
}

// badKey finds what YAML allows and Kubernetes does not. That is what {{ name }} and a no-break space before a field turn into.
func badKey(node *yaml.Node) (line int, cause string) {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if isKey && (child.Kind == yaml.MappingNode || child.Kind == yaml.SequenceNode || strings.HasPrefix(child.Value, "\u00a0")) {
			return child.Line, "invalid map key"
		}
		if line, cause = badKey(child); cause != "" {
			return line, cause
		}
	}
	return 0, ""
}
