package rule_test

import (
	"os"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
)

func TestTheDocsListEachFrameworksGlobs(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range rule.Frameworks() {
		globs, err := rule.Framework(name)
		if err != nil {
			t.Fatal(err)
		}
		var texts []string
		for _, g := range globs {
			texts = append(texts, g.String())
		}
		if row := "| `" + name + "` | `" + strings.Join(texts, "`, `") + "` |"; !strings.Contains(string(page), row) {
			t.Errorf("docs/reference/rules.md lacks the row %s", row)
		}
	}
}
