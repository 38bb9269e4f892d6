package layout

import (
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

const module = "github.com/topicwarden/topicwarden/"

// packageRow matches a row of the table of packages, whose second column is the package.
var packageRow = regexp.MustCompile("(?m)^\\|[^|]*\\| `([\\w/]+)` \\|")

// documentedOrder returns the packages that docs/architecture.md lists, from the top down.
func documentedOrder(t *testing.T) (order []string) {
	t.Helper()
	page, err := os.ReadFile("../../docs/architecture.md")
	testkit.Must(t, err)
	_, section, _ := strings.Cut(string(page), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, row := range packageRow.FindAllStringSubmatch(section, -1) {
		order = append(order, row[1])
	}
	return order
}

// isTestCode reports whether a package is for tests alone. Such a package may import any other.
func isTestCode(pkg string) bool {
	return strings.HasPrefix(pkg, "test/") || strings.HasPrefix(pkg+"/", "internal/testkit/") ||
		pkg == "internal/record/recordtest" || pkg == "internal/kmsgfields/kmsgtest"
}

// productImports maps each of the product's packages to what it imports directly, on any system and with any build
// tag. This module's packages are named by their folders.
func productImports(t *testing.T) map[string][]string {
	t.Helper()
	root, files := testkit.ModuleFiles(t)
	imports := map[string][]string{}
	for _, file := range files {
		pkg := path.Dir(file)
		if path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") || isTestCode(pkg) {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, file), nil, parser.ImportsOnly)
		testkit.Must(t, err)
		all := imports[pkg]
		for _, spec := range parsed.Imports {
			all = append(all, strings.TrimPrefix(strings.Trim(spec.Path.Value, "\"`"), module))
		}
		imports[pkg] = slices.Compact(slices.Sorted(slices.Values(all)))
	}
	return imports
}

func TestTheArchitecturePageListsEveryPackage(t *testing.T) {
	imports, order := productImports(t), documentedOrder(t)
	for pkg := range imports {
		if !slices.Contains(order, pkg) {
			t.Errorf("%s has no row in docs/architecture.md; put it above all that it imports", pkg)
		}
	}
	for _, pkg := range order {
		if _, exists := imports[pkg]; !exists {
			t.Errorf("docs/architecture.md lists %s, and there is no such package", pkg)
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	order := documentedOrder(t)
	for pkg, imports := range productImports(t) {
		above := order[:max(0, slices.Index(order, pkg))]
		for _, imported := range imports {
			if slices.Contains(above, imported) {
				t.Errorf("%s imports %s, which is above it in docs/architecture.md", pkg, imported)
			}
		}
	}
}

// That is what lets the proxy, explain, audit and apply share one judge.
func TestNamingAndPolicyDoNotDependOnTheProtocol(t *testing.T) {
	imports := productImports(t)
	// The list grows as the loop goes, so that indirect imports are checked too.
	reached := []string{"naming", "policy"}
	for i := 0; i < len(reached); i++ {
		for _, imported := range imports[reached[i]] {
			if strings.Contains(imported, "franz-go") || imported == "internal/wire" {
				t.Errorf("%s imports %s, so naming or policy depends on it", reached[i], imported)
			}
			if !slices.Contains(reached, imported) {
				reached = append(reached, imported)
			}
		}
	}
}

func TestTheProductHoldsNoTestCode(t *testing.T) {
	for pkg, imports := range productImports(t) {
		for _, imported := range imports {
			if strings.HasPrefix(imported+"/", "testing/") || isTestCode(imported) {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
}
