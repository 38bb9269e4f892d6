package compatibility

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

const (
	module = "github.com/topicwarden/topicwarden/"
	// internalType stands for any internal type. Other modules cannot name one, so renaming it breaks nothing.
	internalType = "<internal>"
)

var internalName = regexp.MustCompile(`\binternal/[\w/]+\.\w+`)

func TestTheReleasedGoAPIIsUnchanged(t *testing.T) {
	wantStillOffered(t, "api.txt", exportedAPI(t))
}

func TestNoNewExportNamesAnInternalType(t *testing.T) {
	promised := released(t, "api.txt")
	for _, line := range exportedAPI(t) {
		if strings.Contains(line, internalType) && !slices.Contains(promised, line) {
			t.Errorf("other modules cannot use this: %s", line)
		}
	}
}

// exportedAPI describes all that the public packages export, from the compiler's export data.
func exportedAPI(t *testing.T) (lines []string) {
	for _, name := range []string{"config", "naming", "policy", "proxy"} {
		list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", "./"+name)
		list.Dir, list.Stderr = checkout(t), t.Output()
		exportFile, err := list.Output()
		testkit.Must(t, err)
		open := func(string) (io.ReadCloser, error) { return os.Open(strings.TrimSpace(string(exportFile))) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(module + name)
		testkit.Must(t, err)
		for _, identifier := range pkg.Scope().Names() {
			if token.IsExported(identifier) {
				lines = append(lines, describe(name+"."+identifier, pkg.Scope().Lookup(identifier))...)
			}
		}
	}
	return lines
}

func describe(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s: const %s = %s", name, typeText(object.Type()), object.Val().ExactString())}
	case *types.Var:
		return []string{name + ": var " + typeText(object.Type())}
	case *types.TypeName:
		return describeType(name, object.Type())
	default:
		return []string{name + ": " + typeText(object.Type())}
	}
}

// describeType gives each field and method a line of its own, so that more can be added. An interface is one line,
// because a new method would break its implementations.
func describeType(name string, typ types.Type) (lines []string) {
	if alias, ok := typ.(*types.Alias); ok {
		lines = append(lines, name+": alias of "+typeText(alias.Rhs()))
	}
	if types.Comparable(typ) {
		lines = append(lines, name+": comparable")
	}
	if structure, ok := typ.Underlying().(*types.Struct); ok {
		lines = append(lines, name+": type struct")
		for field := range structure.Fields() {
			if field.Exported() {
				lines = append(lines, name+"."+field.Name()+": field "+typeText(field.Type()))
			}
		}
	} else {
		lines = append(lines, name+": type "+typeText(typ.Underlying()))
	}
	for receiver, methods := range map[string]*types.MethodSet{
		"value": types.NewMethodSet(typ), "pointer": types.NewMethodSet(types.NewPointer(typ)),
	} {
		for method := range methods.Methods() {
			if method.Obj().Exported() {
				lines = append(lines, fmt.Sprintf("%s.%s: %s method %s", name, method.Obj().Name(), receiver, typeText(method.Type())))
			}
		}
	}
	return lines
}

// typeText writes a type as Go does, but for the names of internal types and of a function's parameters.
func typeText(typ types.Type) string {
	text := types.TypeString(withoutParameterNames(typ), func(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) })
	return internalName.ReplaceAllString(text, internalType)
}

func withoutParameterNames(typ types.Type) types.Type {
	signature, ok := typ.(*types.Signature)
	if !ok || signature.TypeParams().Len() > 0 {
		return typ
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for v := range tuple.Variables() {
			variables = append(variables, types.NewParam(token.NoPos, nil, "", withoutParameterNames(v.Type())))
		}
		return types.NewTuple(variables...)
	}
	return types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
}
