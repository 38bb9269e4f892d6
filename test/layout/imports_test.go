package layout

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/topicwarden/topicwarden/"

// dependencies maps each of the product's packages to all that it imports, directly or not.
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"cmd/...").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	all := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		fields := strings.Fields(line)
		all[fields[0]] = fields[1:]
	}
	return all
}

func TestImportsRunOneWay(t *testing.T) {
	all := dependencies(t)
	for _, order := range [][]string{
		{"cmd/topicwarden", "internal/admin", "proxy", "internal/api", "internal/cluster", "config", "policy", "naming", "internal/wire"},
		{"internal/admin", "internal/governance", "internal/cluster"},
		{"proxy", "internal/auth", "config"},
	} {
		for i, lower := range order {
			if all[lower] == nil {
				t.Errorf("there is no package %s", lower)
			}
			for _, higher := range order[:i] {
				if slices.Contains(all[lower], higher) {
					t.Errorf("%s imports %s, which is above it", lower, higher)
				}
			}
		}
	}
}

// So the wire, explain, audit and apply can share one judge.
func TestTheJudgeKnowsNothingOfTheWire(t *testing.T) {
	all := dependencies(t)
	for _, pure := range []string{"naming", "policy"} {
		for _, dependency := range all[pure] {
			if strings.Contains(dependency, "franz-go") || dependency == "internal/wire" {
				t.Errorf("%s imports %s", pure, dependency)
			}
		}
	}
}

func TestTheProductHoldsNoTestCode(t *testing.T) {
	for _, dependency := range dependencies(t)["cmd/topicwarden"] {
		if dependency == "testing" || strings.HasPrefix(dependency, "test/") {
			t.Errorf("the binary imports %s", dependency)
		}
	}
}
