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
	return serve(t, "127.0.0.1:0", func(conn *net.TCPConn) {
		_ = conn.SetWriteBuffer(socketBuffer)
		for answerBulk(conn) == nil {
		}
	})
}

// serve handles each connection on a goroutine of its own until t ends, and returns the address that it has bound.
func serve(t *testing.T, address string, handle func(*net.TCPConn)) string {
	listener, err := net.Listen("tcp", address)
	rig.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn.(*net.TCPConn))
			}()
		}
	}()
	return listener.Addr().String()
}

func answerBulk(conn net.Conn) error {
	var header struct {
		Length       int32
		Key, Version int16
		Correlation  uint32
		IDLength     int16
	}
	if err := binary.Read(conn, binary.BigEndian, &header); err != nil {
		return err
	}
	left, sum := int64(header.Length)-10, crc32.NewIEEE()
	body := make([]byte, left-left/summed*summed)
	if _, err := io.ReadFull(conn, body); err != nil {
		return err
	}
	if _, err := io.CopyN(sum, conn, left-int64(len(body))); err != nil {
		return err
	}

	reply, records := kmsg.ResponseForKey(header.Key), 0
	reply.SetVersion(header.Version)
	switch reply := reply.(type) {
	case *kmsg.ApiVersionsResponse:
		reply.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: kmsg.Metadata.Int16(), MaxVersion: 12}}
	case *kmsg.MetadataResponse:
		port := int32(conn.LocalAddr().(*net.TCPAddr).Port)
		reply.ClusterID, reply.Brokers = new("bulk"), []kmsg.MetadataResponseBroker{{Host: "127.0.0.1", Port: port}}
	case *kmsg.ProduceResponse:
		reply.Topics = []kmsg.ProduceResponseTopic{{
			Topic: "bulk.orders", Partitions: []kmsg.ProduceResponseTopicPartition{{BaseOffset: int64(sum.Sum32())}},
		}}
	case *kmsg.FetchResponse:
		request := kmsg.FetchRequest{Version: header.Version}
		if err := request.ReadFrom(body[max(header.IDLength, 0):]); err != nil {
			return err
		}
		records = int(request.MaxBytes)
		reply.Topics = []kmsg.FetchResponseTopic{{Topic: request.Topics[0].Topic, Partitions: make([]kmsg.FetchResponseTopicPartition, 1)}}
	}
	frame := binary.BigEndian.AppendUint32(make([]byte, 4), header.Correlation)
	if reply.IsFlexible() && header.Key != kmsg.ApiVersions.Int16() {
		frame = append(frame, 0)
	}
	frame = reply.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4+records))
	if records > 0 { // up to v11 the records' length is the last field
		binary.BigEndian.PutUint32(frame[len(frame)-4:], uint32(records))
	}
	if _, err := conn.Write(frame); err != nil {
		return err
	}
	_, err := io.CopyN(conn, zeros{}, int64(records))
	return err
}

type zeros struct{}

func (zeros) Read(b []byte) (int, error) {
	clear(b)
	return len(b), nil
}
