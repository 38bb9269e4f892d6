//go:build interop

package interop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// kcatDriver runs kcat once per send or poll. So a send is a whole transaction, its records share one outcome and one
// partition if they name any, and a group has a member only during a poll.
type kcatDriver struct {
	t                  *testing.T
	bootstrap          string
	producer, consumer request
	admin              driver // kcat administers nothing
}

func startKcat(t *testing.T, bootstrap string) driver {
	return &kcatDriver{t: t, bootstrap: bootstrap, admin: startFranz(t, bootstrap)}
}

func (d *kcatDriver) do(r request) (reply, error) {
	switch r.Op {
	case "producer":
		d.producer = r
	case "join":
		d.consumer = r
	case "begin", "commit", "leave":
	case "send":
		return d.send(r), nil
	case "poll":
		output, err := d.run("", "-G", d.consumer.Group, "-X", "auto.offset.reset=earliest", "-c", strconv.Itoa(r.Count), "-q", d.consumer.Topic)
		return reply{Values: strings.Fields(output)}, err
	case "topics":
		return d.topics()
	default:
		return d.admin.do(r)
	}
	return reply{}, nil
}

func (d *kcatDriver) run(input string, args ...string) (string, error) {
	result := harness.Command{Args: append([]string{"kcat", "-b", d.bootstrap}, args...), Stdin: input}.Run(d.t)
	if result.ExitCode != 0 {
		return "", fmt.Errorf("kcat exited with %d: %s", result.ExitCode, result.Stderr)
	}
	return result.Stdout, nil
}

func (d *kcatDriver) send(r request) reply {
	args := []string{
		"-P", "-t", r.Topic, "-K", ":", "-Z",
		"-X", "acks=" + cmp.Or(d.producer.Acks, "all"),
		"-X", "compression.codec=" + cmp.Or(d.producer.Codec, "none"),
		"-X", "enable.idempotence=" + strconv.FormatBool(d.producer.Idempotent),
	}
	if id := d.producer.TransactionalID; id != "" {
		args = append(args, "-X", "transactional.id="+id)
	}
	for name, value := range d.producer.Configs {
		args = append(args, "-X", name+"="+value)
	}
	if partition := r.Records[0].Partition; partition != nil {
		args = append(args, "-p", fmt.Sprint(*partition))
	}
	var input strings.Builder
	for _, rec := range r.Records {
		fmt.Fprintf(&input, "%s:%s\n", rec.Key, rec.Value)
	}
	_, err := d.run(input.String(), args...)
	return reply{Errors: slices.Repeat([]string{errorText(err)}, len(r.Records))}
}

func (d *kcatDriver) topics() (reply, error) {
	output, err := d.run("", "-L", "-J", "-m", "60")
	var metadata struct{ Topics []struct{ Topic string } }
	err = errors.Join(err, json.Unmarshal([]byte(output), &metadata))
	var names []string
	for _, topic := range metadata.Topics {
		names = append(names, topic.Topic)
	}
	return reply{Names: names}, err
}
