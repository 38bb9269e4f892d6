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
