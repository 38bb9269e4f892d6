package rig

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// Produce is a request that writes one record of size bytes to partition 0.
func Produce(topic string, size int) *kmsg.ProduceRequest {
	batch := recordtest.Plain().Batch(kmsg.Record{Value: make([]byte, size)})
	return &kmsg.ProduceRequest{Version: 9, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}},
	}}}
}

// Fetch is a request that reads up to size bytes from the start of partition 0, without a session.
func Fetch(topic string, size int32) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = size
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MaxBytes = 11, size
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return request
}

// Frame encodes a request.
func Frame(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter().AppendRequest(nil, request, 1)
}

// stage is a point in an exchange at which a client disconnects.
type stage struct {
	name string
	send []byte
	read int64 // bytes of the reply; untilClosed leaves closing to the gateway
}

const untilClosed = 1 << 30

func stages(topic string) []stage {
	versions, large := Frame(&kmsg.ApiVersionsRequest{}), Frame(Produce(topic, 100<<10))
	waiting := Fetch(topic, 1<<10)
	waiting.MinBytes, waiting.MaxWaitMillis, waiting.Topics = 1<<20, 200, nil
	return []stage{
		{"before the first byte", nil, 0},
		{"inside a length", versions[:2], 0},
		{"inside a header", versions[:9], 0},
		{"inside a large request", large[:len(large)/2], 0},
		{"before a control reply", Frame(&kmsg.MetadataRequest{Version: 12}), 0},
		{"inside a control reply", versions, 6},
		{"before a Produce reply", Frame(Produce(topic, 10)), 0},
		{"while a Fetch waits", Frame(waiting), 0},
		{"inside a Fetch reply", Frame(Fetch(topic, 256<<10)), 2 << 10},
		{"after an impossible length", []byte{0xff, 0xff, 0xff, 0xff}, untilClosed},
		{"after an unknown API", []byte{0, 0, 0, 10, 0x7f, 0, 0, 0, 0, 0, 0, 1, 0, 0}, untilClosed},
	}
}

// DisconnectAtEachStage opens n connections to the leader of topic's partition 0, which must start with a large
// record, and ends them at each stage in turn, by a close or a reset.
func DisconnectAtEachStage(address, topic string, n int) error {
	all := stages(topic)
	failures := make([]error, 4)
	var workers sync.WaitGroup
	for w := range failures {
		workers.Go(func() {
			for i := w; i < n && failures[w] == nil; i += len(failures) {
				s := all[i%len(all)]
				if err := s.reach(address, i/len(all)%2 == 1); err != nil {
					failures[w] = fmt.Errorf("disconnecting %s: %w", s.name, err)
				}
			}
		})
	}
	workers.Wait()
	return errors.Join(failures...)
}

// reach connects, goes as far as the stage, and closes or resets the connection.
func (s stage) reach(address string, reset bool) error {
	conn, err := net.DialTimeout("tcp", address, testkit.Timeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	if reset {
		_ = conn.(*net.TCPConn).SetLinger(0) // it fails only on a closed socket, as does the next
	}
	_ = conn.SetDeadline(time.Now().Add(testkit.Timeout))
	if _, err := conn.Write(s.send); err != nil {
		return err
	}
	_, err = io.CopyN(io.Discard, conn, s.read)
	if s.read == untilClosed && !errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	return err
}
