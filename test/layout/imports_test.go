package layout

import (
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

const module = "github.com/topicwarden/topicwarden/"

// order lists the product's packages from the top down. A package may import only those on later lines.
var order = [][]string{
	{"cmd/topicwarden"},
	{"internal/admin", "internal/demo", "internal/flagconfig", "internal/acl"},
	{"internal/admin/console", "internal/admin/webhook"},
	{"internal/admin/inventory", "internal/admin/trail"},
	{"proxy", "internal/governance"},
	{"internal/api", "internal/auth", "internal/metrics"},
	{"internal/topicchange", "internal/batch", "internal/kmsgfields"},
	{"internal/cluster", "internal/event", "internal/ledger"},
	{"internal/brokerauth"},
	{"config"},
	{"internal/snapshot", "internal/baseline", "internal/julieops", "internal/keyfile"},
	{"policy", "internal/users"},
	{"naming", "internal/rule"},
	{"internal/subscription"},
	{"internal/wire", "internal/record", "internal/affix", "internal/glob", "internal/filewatch", "internal/yamlfile"},
}

// isTestCode reports whether a package is for tests alone. Such a package may import any other.
func isTestCode(pkg string) bool {
	return strings.HasPrefix(pkg, "test/") || strings.HasPrefix(pkg+"/", "internal/testkit/") ||
		pkg == "internal/record/recordtest" || pkg == "internal/kmsgfields/kmsgtest"
}

// level is the index of a package's line in order, or -1.
func level(pkg string) int {
	return slices.IndexFunc(order, func(line []string) bool { return slices.Contains(line, pkg) })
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

func TestEveryPackageHasAPlaceInTheOrder(t *testing.T) {
	imports := productImports(t)
	for pkg := range imports {
		if level(pkg) < 0 {
			t.Errorf("%s has no place in the order of packages; add it to test/layout and docs/architecture.md", pkg)
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	for pkg, imports := range productImports(t) {
		for _, imported := range imports {
			if level(imported) >= 0 && level(imported) <= level(pkg) {
				t.Errorf("%s imports %s, which is not below it", pkg, imported)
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
