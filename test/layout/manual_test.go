package layout

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	// notInAnchor is what GitHub drops from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// manual returns the text of each Markdown file, by its path from the module's root.
func manual(t *testing.T) (root string, pages map[string]string) {
	root, files := testkit.ModuleFiles(t)
	pages = map[string]string{}
	for _, file := range files {
		if path.Ext(file) == ".md" {
			text, err := os.ReadFile(filepath.Join(root, file))
			testkit.Must(t, err)
			pages[file] = string(text)
		}
	}
	return root, pages
}

func anchors(page string) (found []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		found = append(found, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	root, pages := manual(t)
	for name, page := range pages {
		prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(page, ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, hasAnchor := strings.Cut(match[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, and there is no such file", name, match[1])
			} else if hasAnchor && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s links to %s, and there is no such heading", name, match[1])
			}
		}
	}
}

func TestTheManualIsShort(t *testing.T) {
	const limit = 30_000
	_, pages := manual(t)
	words := 0
	for _, page := range pages {
		words += len(strings.Fields(page))
	}
	if words > limit {
		t.Errorf("the manual has %d words, and may have %d", words, limit)
	}
}
