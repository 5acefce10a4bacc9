// Outputdoc prints api/output.md: the fields of each command's JSON, with the comments of their Go types. Run it in the root of the checkout.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/berth-dev/berth/internal/cli/doctor"
	"github.com/berth-dev/berth/internal/cli/explain"
	"github.com/berth-dev/berth/internal/cli/keep"
	"github.com/berth-dev/berth/internal/cli/leftovers"
	"github.com/berth-dev/berth/internal/cli/plan"
	"github.com/berth-dev/berth/internal/cli/release"
	"github.com/berth-dev/berth/internal/cli/status"
	"github.com/berth-dev/berth/internal/cli/wake"
)

const module = "github.com/berth-dev/berth/"

func main() {
	fmt.Print("# JSON output\n\n`make generate` writes this page from the Go types. A `?` marks a field that can be absent, and an empty list is `[]`.\n" +
		"[Commands](../docs/commands.md#json) has the values of the states.\n")
	p := page{firstAt: map[reflect.Type]string{}}
	for _, output := range []reflect.Type{
		reflect.TypeFor[plan.Plan](), reflect.TypeFor[status.Status](), reflect.TypeFor[explain.Explanation](), reflect.TypeFor[keep.Result](),
		reflect.TypeFor[wake.Result](), reflect.TypeFor[leftovers.Leftovers](), reflect.TypeFor[doctor.Diagnosis](), reflect.TypeFor[release.Result](),
	} {
		p.command = filepath.Base(output.PkgPath())
		fmt.Printf("\n## %s\n\n| Field | Type | Note |\n|---|---|---|\n", p.command)
		if err := p.printFields(output, ""); err != nil {
			log.Fatal(err)
		}
	}
}

type page struct {
	command string
	// firstAt says where the fields of a struct have been listed.
	firstAt map[reflect.Type]string
}

func (p page) printFields(object reflect.Type, prefix string) error {
	comments, err := commentsOf(object)
	for field := range object.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			err = errors.Join(err, p.printFields(field.Type, prefix))
			continue
		}
		if !field.IsExported() || name == "-" {
			continue
		}
		path, value := prefix+name, field.Type
		for ; value.Kind() == reflect.Pointer || value.Kind() == reflect.Slice; value = value.Elem() {
			if value.Kind() == reflect.Slice {
				path += "[]"
			}
		}
		kind, isNew := p.describe(value, path)
		if options != "" {
			kind += "?"
		}
		fmt.Printf("| `%s` | %s | %s |\n", path, kind, comments[field.Name])
		if isNew {
			err = errors.Join(err, p.printFields(value, path+"."))
		}
	}
	return err
}

// describe also says whether it is a struct whose fields are still to be listed.
func (p page) describe(value reflect.Type, path string) (kind string, isNew bool) {
	switch {
	case value.Implements(reflect.TypeFor[json.Marshaler]()):
		return strings.ToLower(value.Name()), false
	case value.Kind() != reflect.Struct:
		return value.Kind().String(), false
	case p.firstAt[value] != "":
		return "like " + p.firstAt[value], false
	}
	p.firstAt[value] = fmt.Sprintf("`%s` of %s", path, p.command)
	return "object", true
}

// commentsOf has the comment of each field of one of Berth's structs.
func commentsOf(object reflect.Type) (map[string]string, error) {
	sources, err := filepath.Glob(strings.TrimPrefix(object.PkgPath(), module) + "/*.go")
	comments := map[string]string{}
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(file) {
			spec, isType := node.(*ast.TypeSpec)
			if !isType || spec.Name.Name != object.Name() {
				continue
			}
			for node := range ast.Preorder(spec) {
				if field, isField := node.(*ast.Field); isField && len(field.Names) > 0 {
					comments[field.Names[0].Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
				}
			}
		}
	}
	return comments, err
}
