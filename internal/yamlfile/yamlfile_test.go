package yamlfile_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func utf16Text(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

// describe reads a small fixed format, and returns what it got or the mistakes.
func describe(text string) string {
	reader := yamlfile.NewReader()
	root, _ := reader.Parse("f", []byte(text), ".")
	m := root.Mapping()
	got := fmt.Sprintf("%s|%d|%s|%t|%q", m.Get("name").Text(), m.Get("count").Int(1, 99, 0),
		m.Get("mode").OneOf("enforce", "audit"), m.Get("on").Bool(), m.Get("tags").Texts())
	m.Close()
	if err := reader.Err(); err != nil {
		return err.Error()
	}
	return got
}

func TestEveryWayOfWritingAFileReadsTheSame(t *testing.T) {
	const clean = "name: café\ncount: 10\nmode: audit\non: true\ntags: [a]\n"
	for name, text := range map[string]string{
		"clean":            clean,
		"byte order mark":  "\ufeff" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE":         utf16Text("\ufeff"+clean, binary.LittleEndian),
		"UTF-16BE":         utf16Text("\ufeff"+clean, binary.BigEndian),
		"UTF-16, unmarked": utf16Text(clean, binary.LittleEndian),
		"document markers": "---\n" + clean + "---\n# nothing\n",
		"quotes and case":  "name: 'café'\ncount: \"010\"\nmode: AUDIT\n'on': Yes\ntags: a\n",
		"JSON with tabs":   "{\n\t\"name\": \"caf\\u00e9\",\n\t\"count\": 10, \"mode\": \"audit\", \"on\": true, \"tags\": [\"a\"]\n}",
		"merges":           "x-a: &a {count: 10, name: no}\nx-b: &b {<<: *a, on: true, mode: audit}\nx-t: &t [a]\n<<: [*b, {count: 3}]\nname: café\ntags: *t\n",
	} {
		if got, want := describe(text), `café|10|audit|true|["a"]`; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestVariablesExpandAsInAShell(t *testing.T) {
	t.Setenv("SET", "a: ${SET}")
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"<${SET}>":                      "<a: ${SET}>",
		"${EMPTY}":                      "",
		"${EMPTY:-b}${UNSET:-c}":        "bc",
		"${UNSET:-{tenant}-{topic}}":    "{tenant}-{topic}",
		`^\w+$ $SET`:                    `^\w+$ $SET`,
		yamlfile.Escape("${SET}$${SET"): "${SET}$${SET",
	} {
		if got, _, _ := strings.Cut(describe("name: '"+text+"'"), "|"); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestMistakesNameTheirPlaceAndCause(t *testing.T) {
	bomb := "x-0: &x0 [a, a, a, a, a, a, a, a, a]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("x-%d: &x%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*x%d,", i), 9))
	}
	var many strings.Builder
	for i := range 300 {
		fmt.Fprintf(&many, "key%d: 1\n", i)
	}
	for _, c := range [][2]string{
		{"on: 1\ncuont: 2\nmode: [a]", "f:1:5: on: \"1\" must be true or false\n" +
			"f:2:1: unknown key \"cuont\"; did you mean \"count\"?\nf:3:7: mode: must be a single value, not a list"},
		{"count: 1.5", `f:1:8: count: "1.5" must be a whole number from 1 to 99`},
		{"name: a\nname: b", `f:2:1: "name" is given twice, first on line 1`},
		{"name: a\n---\nname: b", "f:3:1: a second document"},
		{"tags:\n\t- a", "f:2:1: not valid YAML"},
		{`name: "\w+"`, "single quotes"},
		{"tags: [a\nname: b", "starts on line 1"},
		{"tags:\n- a\n-", "tags[1]: the item is empty"},
		{"# caf\xe9\nname: a", "f:1:6: this character is neither UTF-8 nor UTF-16"},
		{"name:\u00a0a\ncount: 1", "line 1 has a no-break space"},
		{"name: a\n\u00a0 count: 1", "f:2:1: this line is indented with a no-break space"},
		{"name: ${1}", "${ must start ${NAME}"},
		{"<<: a", "must be keys and values"},
		{"x-a: &a [*a]", "nested more than 64 deep"},
		{"x-a: " + strings.Repeat("[", 100_000), "f:1:"},
		{bomb, "more than 2000000 values"},
		{strings.Repeat(" ", yamlfile.MaxFileSize+1), "f: the file is larger than 8 MiB"},
		{many.String(), "stopped after 200 mistakes"},
	} {
		if got := describe(c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("%.80q: got %.300s, want %s", c[0], got, c[1])
		}
	}
}

func TestAFolderGivesItsVisibleFilesAtAnyDepth(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.yaml", "a/c.JSON", "notes.txt", ".swap.yaml", "..data/b.yaml"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("${"+name+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	reader := yamlfile.NewReader()
	root, _ := reader.Parse("f", []byte("."), dir)
	var got []string
	for _, document := range root.Documents() {
		got = append(got, document.Text())
	}
	if want := "[${a/c.JSON} ${b.yaml}]"; fmt.Sprint(got) != want || reader.Err() != nil {
		t.Errorf("got %v, %v; want %s", got, reader.Err(), want)
	}
	if got, want := strings.ReplaceAll(fmt.Sprint(reader.Files()), dir, "."), "[. ./a ./a/c.JSON ./b.yaml]"; got != want {
		t.Errorf("files: got %s, want %s", got, want)
	}
}
