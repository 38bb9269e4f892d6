//go:build interop

package auth

import (
	"encoding/hex"
	"os/exec"
	"testing"
)

func TestTheJDKSpellsTheSubjectsAlike(t *testing.T) {
	args, want := []string{"-XX:TieredStopAtLevel=1", "testdata/Subjects.java"}, ""
	for _, der := range subjects(t) {
		args, want = append(args, hex.EncodeToString(der)), want+subjectSpellings(der)[0]+"\n"
	}
	if got, err := exec.CommandContext(t.Context(), "java", args...).Output(); err != nil || string(got) != want {
		t.Errorf("the JDK gives (%v)\n%s\nand the gateway\n%s", err, got, want)
	}
}
