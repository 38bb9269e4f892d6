//go:build chaos && linux

package chaos

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// socketBuffer keeps a thousand stalled sockets from using up the kernel's memory for TCP.
const socketBuffer = 64 << 10

// summed is how much of the end of a Produce a bulk broker adds up.
const summed = 99_000_000

// startBulkBroker starts a broker that holds nothing in memory, where kfake would hold gigabytes. It fills every Fetch
// to its MaxBytes, and answers a Produce with the CRC of its last summed bytes as the offset.
func startBulkBroker(t *testing.T) (address string) {
	stub := rig.StartStub(t, 0)
	stub.HandleStream(kmsg.Produce, answerWithChecksum)
	stub.HandleStream(kmsg.Fetch, answerWithZeros)
	return stub.Address()
}

func answerWithChecksum(s rig.Stream) error {
	if _, err := io.CopyN(io.Discard, s.Body, s.Body.N%summed); err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	if _, err := io.CopyN(sum, s.Body, s.Body.N); err != nil {
		return err
	}
	_, err := s.Conn.Write(rig.ReplyFrame(s.Correlation, &kmsg.ProduceResponse{Version: s.Version, Topics: []kmsg.ProduceResponseTopic{{
		Topic: "bulk.orders", Partitions: []kmsg.ProduceResponseTopicPartition{{BaseOffset: int64(sum.Sum32())}},
	}}}))
	return err
}

// answerWithZeros answers a Fetch up to version 11, in whose reply the records' length is the last field.
func answerWithZeros(s rig.Stream) error {
	body, err := io.ReadAll(s.Body)
	if err != nil {
		return err
	}
	request := kmsg.FetchRequest{Version: s.Version}
	if err := request.ReadFrom(body); err != nil {
		return err
	}
	frame := rig.ReplyFrame(s.Correlation, &kmsg.FetchResponse{Version: s.Version, Topics: []kmsg.FetchResponseTopic{{
		Topic: request.Topics[0].Topic, Partitions: make([]kmsg.FetchResponseTopicPartition, 1),
	}}})
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4)+uint32(request.MaxBytes))
	binary.BigEndian.PutUint32(frame[len(frame)-4:], uint32(request.MaxBytes))
	_ = s.Conn.(*net.TCPConn).SetWriteBuffer(socketBuffer) // it fails only on a closed socket
	if _, err := s.Conn.Write(frame); err != nil {
		return err
	}
	_, err = io.CopyN(s.Conn, zeros{}, int64(request.MaxBytes))
	return err
}

type zeros struct{}

func (zeros) Read(b []byte) (int, error) {
	clear(b)
	return len(b), nil
}
