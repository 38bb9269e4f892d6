package baseline_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/baseline"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func read(text []byte) (baseline.Violations, error) {
	reader := yamlfile.NewReader()
	root, _ := reader.Parse("baseline.yaml", text, ".")
	return baseline.Read(root), reader.Err()
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	for _, want := range []baseline.Violations{
		{},
		{"ids": {"": {"groups.style"}, "\u00a0a\n\x7f\"${b}\U0001F600": {"groups.style"}, strings.Repeat("long", 300): {"transactional_ids.prefix"}}},
		{"a: b": {"null": {"naming.pattern", "rules.it's #1"}, "007": {"partitions"}}, "<<": {"-": {"plans"}}},
	} {
		if got, err := read(baseline.Marshal(want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestAFileOfAnotherVersionIsRefused(t *testing.T) {
	for text, want := range map[string]string{"version: 2": "of version 1", "namespaces: {}": "version: is required"} {
		if _, err := read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestVersionOneIsWrittenAndReadUnchanged(t *testing.T) {
	const stored = `# Offences that are tolerated, by namespace and topic. Remove a line when its topic is mended.
version: 1
namespaces:
  "acme":
    "Old": ["naming.pattern", "partitions"]
    "groups": ["configs.retention.ms"]
`
	listed, err := read([]byte(stored))
	if got := string(baseline.Marshal(listed)); err != nil || got != stored {
		t.Errorf("got %v and\n%s", err, got)
	}
}
