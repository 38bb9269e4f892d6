//go:build chaos && linux

package chaos

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// program is a producer in another language. Its arguments are the bootstrap address, the start of each recordID, the
// number of partitions and, for SASL, a user and a password. It writes to input ten times a second, each time printing
// how many records have been acknowledged, until a line of input comes. It exits with 1 if a record fails.
type program struct{ *harness.Process }

// startPrograms starts a Java and a librdkafka producer, numbered from first.
func startPrograms(t *testing.T, f *deployment, namespace string, first int) []program {
	args := func(script string, producer int) []string {
		args := []string{script, f.bootstrap(namespace), fmt.Sprint(namespace, " ", producer), strconv.Itoa(partitions)}
		if namespace == withSASL {
			args = append(args, namespace, rig.Password)
		}
		return args
	}
	return []program{
		{harness.Kafka4.Program(t, "testdata/java", args("Writer", first)...).Start(t)},
		{harness.Python(t, args("testdata/writer.py", first+1)...).Start(t)},
	}
}

// acked is the last count that the program has printed whole.
func (p program) acked() int {
	lines := strings.Split("0\n"+p.Stdout(), "\n")
	count, _ := strconv.Atoi(lines[len(lines)-2]) // anything else reads as no progress
	return count
}

// finish waits until all that the program has sent is acknowledged.
func (p program) finish(t *testing.T) {
	p.Send(t, "stop")
	if p.Wait(t, harness.Timeout).ExitCode != 0 {
		t.Errorf("a producer failed: %s", p.Tail())
	}
}
