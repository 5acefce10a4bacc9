package files

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// maxAliasBytes bounds what the aliases of one file may add to it. Each is expanded in memory, so a small file could take gigabytes.
const maxAliasBytes = 8 << 20

var errTooManyAliases = fmt.Errorf("its YAML aliases add more than the limit of %d MiB; write fewer of them, or split the file", maxAliasBytes>>20)

// checkAliases measures a file without expanding it. It leaves a syntax error to the parser that reads the objects.
func checkAliases(text []byte) error {
	if !bytes.Contains(text, []byte("*")) {
		return nil
	}
	sizes := nodeSizes{}
	size := 0
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); size <= len(text)+maxAliasBytes; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return nil //nolint:nilerr // The end of the file, or a syntax error.
		}
		size += sizes.of(&document)
	}
	return errTooManyAliases
}

// nodeSizes has the expanded size of each anchor, so that it is measured once.
type nodeSizes map[*yaml.Node]int

func (s nodeSizes) of(node *yaml.Node) int {
	// Anything larger is refused all the same, and could overflow.
	const enough = 1 << 30
	if node.Kind == yaml.AliasNode {
		// An alias inside its own anchor counts as empty. The other parser refuses it.
		return s[node.Alias]
	}
	size := len(node.Value) + 1
	for _, child := range node.Content {
		size = min(size+s.of(child), enough)
	}
	if node.Anchor != "" {
		s[node] = size
	}
	return size
}
