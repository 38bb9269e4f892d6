package trail

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
)

// Append writes a command's decisions to the audit file in one write, so that a gateway's lines do not get between them.
// It refuses what is not a regular file: a pipe could block it for ever, and its own output holds its report.
func Append(path, command string, decisions []event.Decision) error {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || isOwnOutput(info)) {
		return fmt.Errorf("%s is not a regular file, or is this command's own output", path)
	}
	batch, now := make([]*Entry, len(decisions)), time.Now()
	for i, d := range decisions {
		batch[i] = new(newEntry(d, now))
		batch[i].Command = command
	}
	var lines bytes.Buffer
	if err := encode(&lines, batch); err != nil {
		return err
	}
	_, err := appendTo(path, lines.Bytes())
	return err
}

func isOwnOutput(file os.FileInfo) bool {
	stdout, _ := os.Stdout.Stat() // After an error it is nil, which SameFile matches with nothing.
	stderr, _ := os.Stderr.Stat()
	return os.SameFile(file, stdout) || os.SameFile(file, stderr)
}
