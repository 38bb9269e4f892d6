package trail

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/metrics"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// running returns a file at path, and a function that records a name and waits the five seconds promised.
func running(t *testing.T, path string) (*File, func(name string)) {
	f := NewFile(metrics.New().Sink("file"), zerolog.Nop())
	testkit.Must(t, f.SetPath(path))
	go f.Run()
	t.Cleanup(f.Close)
	return f, func(name string) {
		f.Offer(&Entry{Logical: name})
		time.Sleep(5 * time.Second)
	}
}

func holdsOnly(t *testing.T, path, text string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if err != nil || strings.Count(string(got), "\n") != 1 || got[0] != '{' || !strings.Contains(string(got), text) {
		t.Errorf("%s holds %q (%v), want one line with %s", filepath.Base(path), got, err, text)
	}
}

func TestTheFileSurvivesRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	synctest.Test(t, func(t *testing.T) {
		_, record := running(t, path)
		record("first\nline")
		testkit.Must(t, os.Rename(path, path+".1"))
		record("renamed")
		holdsOnly(t, path+".1", `first\nline`)
		holdsOnly(t, path, "renamed")
		testkit.Must(t, os.Truncate(path, 0))
		record("truncated")
		holdsOnly(t, path, "truncated")
	})
}

func TestWhatCannotBeWrittenIsCountedAndTheFileRecovers(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "audit.jsonl")
	synctest.Test(t, func(t *testing.T) {
		f, record := running(t, path)
		testkit.Must(t, os.RemoveAll(dir))
		record("lost")
		testkit.Must(t, os.Mkdir(dir, 0o700))
		record("kept")
		holdsOnly(t, path, "kept")
		if lost, kept := testutil.ToFloat64(f.sink.Undeliverable), testutil.ToFloat64(f.sink.Delivered); lost != 1 || kept != 1 {
			t.Errorf("%v lost and %v kept", lost, kept)
		}
	})
}

func TestAStalledDiskDropsAndCounts(t *testing.T) {
	f := NewFile(metrics.New().Sink("file"), zerolog.Nop())
	testkit.Must(t, f.SetPath(filepath.Join(t.TempDir(), "audit.jsonl")))
	for range fileQueue + 3 {
		f.Offer(&Entry{})
	}
	if dropped := testutil.ToFloat64(f.sink.QueueFull); dropped != 3 {
		t.Errorf("%v dropped, want 3", dropped)
	}
}
