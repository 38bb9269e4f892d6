package main

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

const (
	cleanTeamFile = `# Zürich
policies:
  durable:
    delete: deny
    produce:
      acks: all
namespaces:
  acme:
    policies: [durable]
    access:
      grants: [{ principals: [José], role: owner, topics: ["*"] }]
`
	cleanTests = `version: 1
tests:
  - operation: delete
    topic: orders
    expect: refused
    rule: delete
  - { operation: write, principal: José, topic: orders, acks: all, expect: allowed }
  - { operation: write, principal: José, topic: orders, acks: 1, expect: refused, rule: produce.acks }
`
)

// withTeamFile returns a fixture whose namespace acme has a clean team's file, and clean tests that pass only with it.
func withTeamFile(t *testing.T) *fixture {
	e := &fixture{t: t, dir: t.TempDir()}
	testkit.Must(t, os.Mkdir(e.path("teams"), 0o755))
	e.write("config.yaml", `
clusters: { main: { bootstrap: "k:1" } }
listeners: [{ address: 9192 }]
teams: { files: ["teams/*.yaml"] }
namespaces: { acme: { tenant: acme } }`)
	e.write("teams/acme.yaml", cleanTeamFile)
	e.write("tests.yaml", cleanTests)
	return e
}

func TestTeamsFilesAndTestsReadTheSameHoweverTheyAreSaved(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"clean":           func(text string) string { return text },
		"Notepad":         func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"trailing spaces": strings.NewReplacer("\n", "  \n\n").Replace,
		"no last newline": strings.TrimSpace,
		"document marks":  func(text string) string { return "---\n" + text + "...\n" },
		"quotes and case": strings.NewReplacer(": deny", ": Deny", ": all\n", ": 'ALL'\n", "refused", `"Refused"`, "write", "Write").Replace,
		"PowerShell": func(text string) string {
			data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
			return string(data)
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := withTeamFile(t)
			e.write("teams/acme.yaml", save(cleanTeamFile))
			e.write("tests.yaml", save(cleanTests))
			e.run(0, "test", e.path("tests.yaml")).says("ok: 3 tests")
		})
	}
}

func TestAMistypedTeamsFileOrTestNamesTheCause(t *testing.T) {
	for cause, mistype := range map[string]func(string) string{
		"which belong to Markdown": func(text string) string { return "```yaml\n" + text + "```\n" },
		"indent with spaces":       strings.NewReplacer("\n  ", "\n\t").Replace,
		"no-break space":           strings.NewReplacer(": ", ":\u00a0").Replace,
		"save the file as UTF-8":   strings.NewReplacer("é", "\xe9").Replace,
		"did you mean":             strings.NewReplacer("deny", "deny.", "operation: delete", "operation: delete.").Replace,
	} {
		for file, clean := range map[string]string{"teams/acme.yaml": cleanTeamFile, "tests.yaml": cleanTests} {
			e := withTeamFile(t)
			e.write(file, mistype(clean))
			e.run(2, "test", e.path("tests.yaml")).says(file+":", cause)
		}
	}
}

func TestARuleWithNoValueIsAWarning(t *testing.T) {
	e := withTeamFile(t)
	e.write("teams/acme.yaml", strings.NewReplacer(" deny", "", " all", "").Replace(cleanTeamFile))
	e.run(0, "check").says(`acme.yaml:4:5: "delete" has no value in policy acme/durable`, `acme.yaml:6:7: "acks" has no value`)
}
