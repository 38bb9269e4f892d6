//go:build interop

package interop

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// A driver makes one client library carry out requests, so that a test is written once for all of them. It holds at
// most one producer and one consumer. Those in other languages take a request and give a reply as one line of JSON.
type driver interface {
	do(request) (reply, error)
}

// request is one step. Each Op uses the fields named here:
//
//	create, alter, grow, delete  Topic, Partitions, Configs
//	describe                     Topic -> Partitions, Retention
//	configs                      Topic -> Set, Effective (Java and Sarama)
//	replace                      Topic, Configs: AlterConfigs (Sarama)
//	topics, groups               -> Names
//	assigned                     Group -> Names of the topics that its members hold
//	offsets                      Group -> Offsets
//	allow, disallow              Topic: adds or removes the ACL that lets User:app read it (librdkafka and Sarama)
//	acls                         -> Names of the resources that have ACLs (librdkafka and Sarama)
//	delete_group                 Group
//	producer                     Acks, Codec, Idempotent, TransactionalID, Configs: replaces the producer
//	send                         Topic, Records, Chunk, PauseMs -> Errors, once every record has its outcome
//	begin, commit, abort
//	send_offsets                 adds what the consumer has read to the transaction
//	join                         Group, Protocol, Topic or Regex; with TransactionalID, poll does not commit
//	poll                         Count -> Values, at least so many; then commits
//	leave
type request struct {
	Op              string            `json:"op"`
	Topic           string            `json:"topic,omitempty"`
	Partitions      int32             `json:"partitions,omitempty"`
	Configs         map[string]string `json:"configs,omitempty"` // of the topic, or the producer's or consumer's own settings
	Unset           []string          `json:"unset,omitempty"`   // the keys that alter deletes (Java)
	Group           string            `json:"group,omitempty"`
	Protocol        string            `json:"protocol,omitempty"` // classic (default), consumer or share
	Regex           string            `json:"regex,omitempty"`
	Acks            string            `json:"acks,omitempty"` // all (default), 1 or 0
	Codec           string            `json:"codec,omitempty"`
	Idempotent      bool              `json:"idempotent,omitempty"`
	TransactionalID string            `json:"transactionalId,omitempty"`
	Records         []record          `json:"records,omitempty"`
	Chunk           int               `json:"chunk,omitempty"` // records between pauses; nothing waits for their outcome
	PauseMs         int               `json:"pauseMs,omitempty"`
	Count           int               `json:"count,omitempty"`
}

type record struct {
	Key       string `json:"key,omitempty"` // empty: null
	Value     string `json:"value"`
	Partition *int32 `json:"partition,omitempty"` // nil: the client's partitioner decides
}

type reply struct {
	Error      string
	Names      []string
	Partitions int
	Retention  string
	Set        map[string]string // the topic's configs that are not defaults
	Effective  map[string]string // all of its configs
	Offsets    map[string]int64  // by topic, summed over its partitions
	Errors     []string          // by record; empty: acknowledged
	Values     []string
}

// pace pauses after the i-th record if that ends a chunk.
func (r request) pace(i int) {
	if r.Chunk > 0 && (i+1)%r.Chunk == 0 {
		time.Sleep(time.Duration(r.PauseMs) * time.Millisecond)
	}
}

func (r record) key() []byte {
	if r.Key == "" {
		return nil
	}
	return []byte(r.Key)
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// remote is a driver in another process.
type remote struct {
	t        *testing.T
	process  *harness.Process
	answered int // bytes of the output already taken
}

func (d *remote) do(r request) (reply, error) {
	line, err := json.Marshal(r)
	if err != nil {
		return reply{}, err
	}
	d.process.Send(d.t, string(line))
	var answer string
	var complete bool
	err = testkit.Poll(harness.Timeout, func() error {
		exited := d.process.Exited()
		answer, _, complete = strings.Cut(d.process.Stdout()[d.answered:], "\n")
		if !complete && !exited {
			return errors.New("the driver did not answer")
		}
		return nil
	})
	if err != nil {
		return reply{}, err
	}
	if !complete {
		return reply{}, errors.New("the driver ended")
	}
	d.answered += len(answer) + 1
	return parseReply(answer)
}

func parseReply(line string) (reply, error) {
	var r reply
	if err := json.Unmarshal([]byte(line), &r); err != nil {
		return r, fmt.Errorf("the driver printed %q: %w", line, err)
	}
	if r.Error != "" {
		return r, errors.New(r.Error)
	}
	return r, nil
}
