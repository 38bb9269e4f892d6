package main

import (
	"io"
	"strings"
	"testing"
)

func TestCompletionPrintsAScriptOrNothing(t *testing.T) {
	var out strings.Builder
	for _, args := range [][]string{{"completion"}, {"completion", "sh"}} {
		if status := run(args, &out, io.Discard); status != exitUsage || out.Len() > 0 {
			t.Errorf("%v: exit %d, and printed %q", args, status, &out)
		}
	}
	if status := run([]string{"completion", "bash"}, &out, io.Discard); status != 0 || !strings.Contains(out.String(), "__start_topicwarden") {
		t.Errorf("exit %d, and printed %q", status, &out)
	}
}
