// Package files reads manifests as kubectl apply -f does, and shows a cluster as it would be once they are applied.
package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Options are the flags that kubectl has for files.
type Options struct {
	// Paths are files or folders, or - for Stdin.
	Paths     []string
	Recursive bool
	Namespace string
	Stdin     io.Reader
}

// Document is one object in a file.
type Document struct {
	metav1.PartialObjectMetadata
	// JSON is the whole object.
	JSON []byte
	// Where names its file and its place there.
	Where string
}

// Read returns the objects in the order of the files, with each List taken apart.
func Read(options Options) ([]Document, error) {
	var documents []Document
	for _, path := range options.Paths {
		more, err := readPath(path, options)
		if err != nil {
			return nil, err
		}
		documents = append(documents, more...)
	}
	if len(options.Paths) > 0 && len(documents) == 0 {
		return nil, errors.New("what -f names holds no object; if it is a folder, only its .yaml, .yml and .json files count, and its folders only with -R")
	}
	return documents, nil
}

func readPath(root string, options Options) (documents []Document, err error) {
	if root == "-" {
		return decode(options.Stdin, "standard input")
	}
	if strings.HasPrefix(root, "http://") || strings.HasPrefix(root, "https://") {
		return nil, errors.New("-f fetches no URL; download it, or pipe it into -f -")
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, fmt.Errorf("cannot read -f: %w", err)
	}
	if !info.IsDir() {
		return readFile(root)
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("cannot read folder %s: %w", root, err)
		case entry.IsDir() && path != "." && !options.Recursive:
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)):
			return nil
		}
		more, err := readFile(filepath.Join(root, path))
		documents = append(documents, more...)
		return err
	})
	return documents, err
}

func readFile(path string) ([]Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read -f: %w", err)
	}
	defer file.Close()
	return decode(file, path)
}

func decode(file io.Reader, name string) (documents []Document, err error) {
	const bufferSize = 4096
	// Editors on Windows begin a file with a byte order mark, and PowerShell writes UTF-16.
	text, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err == nil {
		err = checkAliases(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	// A stream of JSON objects is no YAML, so this counts only once the file has failed, or if it is YAML for sure.
	located := func(fallback error) error {
		if err := syntaxError(text); err != nil {
			return fmt.Errorf("%s, %w", name, err)
		}
		return fallback
	}
	if !utilyaml.IsJSONBuffer(text) {
		if err := located(nil); err != nil {
			return nil, err
		}
	}
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), bufferSize)
	for number := 1; ; number++ {
		where := fmt.Sprintf("%s, document %d", name, number)
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			// That error can quote a Secret's value.
			return nil, located(fmt.Errorf("%s: it has a value, a tag or a document separator that kubectl cannot read", where))
		}
		if len(raw) == 0 || string(raw) == "null" {
			continue
		}
		more, err := flatten(raw, where, metav1.TypeMeta{})
		if err != nil {
			return nil, err
		}
		documents = append(documents, more...)
	}
}

// flatten returns an object, or the items of a list. Those of a list such as SecretList need not repeat their type.
func flatten(raw json.RawMessage, where string, fallback metav1.TypeMeta) (documents []Document, err error) {
	var object struct {
		metav1.PartialObjectMetadata
		Items []json.RawMessage `json:"items"`
	}
	object.TypeMeta = fallback
	if err := json.Unmarshal(raw, &object); err != nil {
		return nil, fmt.Errorf("%s: it is no Kubernetes object, or a value needs quotes: %w", where, err)
	}
	itemKind, isList := strings.CutSuffix(object.Kind, "List")
	switch {
	case object.APIVersion == "" || object.Kind == "":
		return nil, fmt.Errorf("%s: it lacks apiVersion or kind", where)
	case !isList || object.Name != "":
		return []Document{{PartialObjectMetadata: object.PartialObjectMetadata, JSON: raw, Where: where}}, nil
	}
	for i, item := range object.Items {
		more, err := flatten(item, fmt.Sprintf("%s, item %d", where, i+1), metav1.TypeMeta{APIVersion: object.APIVersion, Kind: itemKind})
		if err != nil {
			return nil, err
		}
		documents = append(documents, more...)
	}
	return documents, nil
}
