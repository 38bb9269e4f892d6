package compatibility

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

var record = flag.String("record", "", "add what the checkout at this absolute `path` offers to the listings")

// checkout is the root folder of the source under test.
func checkout(t *testing.T) string {
	if *record != "" {
		return *record
	}
	root, _ := testkit.ModuleFiles(t)
	return root
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	testkit.Must(t, err)
	return string(text)
}

// released returns the lines of a listing.
func released(t *testing.T, listing string) []string {
	t.Helper()
	lines := strings.FieldsFunc(read(t, "testdata", listing), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 && *record == "" {
		t.Fatalf("testdata/%s is empty", listing)
	}
	return lines
}

// wantStillOffered fails for each line of a listing that is not among those offered. With -record it then adds the
// offered lines to the listing. It never removes one.
func wantStillOffered(t *testing.T, listing string, offered []string) {
	t.Helper()
	promised := released(t, listing)
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("a release offered this, and it has gone or changed: %s", line)
		}
	}
	if *record != "" && !t.Failed() {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, offered...))))
		testkit.Must(t, os.WriteFile(filepath.Join("testdata", listing), []byte(strings.Join(all, "\n")+"\n"), 0o644))
	}
}
