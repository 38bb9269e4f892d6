//go:build interop

package guides

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A block is one fenced block of a guide.
type block struct {
	place    string // the page and line, for messages
	language string
	file     string
	exit     int
	wait     bool
	text     string
}

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)(?: title=\"([^\"]+)\")?(?: exit=(\\d+))?( wait)?\n(.*?)^```$")

func blocksOf(t *testing.T, name, page string) (blocks []block) {
	for _, match := range fencedBlock.FindAllStringSubmatch(page, -1) {
		line := strings.Count(page[:strings.Index(page, match[0])], "\n") + 1
		exit, _ := strconv.Atoi(match[3])
		blocks = append(blocks, block{fmt.Sprint(name, ":", line), match[1], match[2], exit, match[4] != "", match[5]})
	}
	if fences := strings.Count(page, "```"); fences == 0 || fences != 2*len(blocks) {
		t.Fatalf("%s has %d fences, and %d blocks that this test understands", name, fences, len(blocks))
	}
	return blocks
}

// A command is a line for the shell, and the output that the guide shows for it.
type command struct{ line, shown string }

func (b block) commands() (commands []command) {
	for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", "")) {
		if typed, prompted := strings.CutPrefix(line, "$ "); prompted || b.language == "sh" {
			commands = append(commands, command{line: strings.TrimSpace(typed)})
		} else {
			commands[len(commands)-1].shown += line
		}
	}
	return commands
}

// edit applies a diff block to a file's text.
func (b block) edit(text string) (string, error) {
	text = "\n" + text
	for hunk := range strings.SplitSeq(b.text, "@@\n") {
		before, after := "\n", "\n"
		for line := range strings.Lines(hunk) {
			if line[0] != '+' {
				before += line[1:]
			}
			if line[0] != '-' {
				after += line[1:]
			}
		}
		if n := strings.Count(text, before); n != 1 {
			return "", fmt.Errorf("%s has these lines %d times:%s", b.file, n, before)
		}
		text = strings.Replace(text, before, after, 1)
	}
	return text[1:], nil
}

// matches reports whether output is what a guide shows. Spacing does not count, since it follows the widest cell of a table.
func matches(shown, output string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	parts := strings.Split(shown, "...")
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(squeeze(part))
	}
	return regexp.MustCompile("^" + strings.Join(parts, ".*") + "$").MatchString(squeeze(output))
}
