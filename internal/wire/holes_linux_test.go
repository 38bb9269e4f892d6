package wire_test

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// produceOf has a topic for each list, and in it a partition with one batch of each size.
func produceOf(version int16, topics [][]int) *kmsg.ProduceRequest {
	request := &kmsg.ProduceRequest{Version: version}
	for _, sizes := range topics {
		topic := kmsg.ProduceRequestTopic{Topic: "t"}
		for _, size := range sizes {
			batch := make([]byte, size)
			_, _ = rand.Read(batch)
			binary.BigEndian.PutUint32(batch[8:], uint32(size-12))
			topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Records: batch})
		}
		request.Topics = append(request.Topics, topic)
	}
	return request
}

// passProduce reads a Produce and sends it on with longer names. It reports whether the frame had holes.
func passProduce(t *testing.T, l *link, sent []byte, fill bool) (holes bool) {
	size, err := l.in.Next(wire.MinRequest, 100<<20)
	testkit.Must(t, err)
	frame, err := l.in.PeekRequest(size)
	testkit.Must(t, err)
	l.in.Discard(size)
	holes = !bytes.Equal(frame, sent)
	if fill {
		testkit.Must(t, l.out.FillHoles())
		if !bytes.Equal(frame, sent) {
			t.Error("the filled frame is not the one that was sent")
		}
	}
	var edits []wire.Edit
	w := wire.WalkProduce(frame, header(t, frame))
	for w.NextTopic() {
		edits = append(edits, wire.Edit{Old: w.Topic.Name, New: "dev.t"})
		for more := true; more; {
			more = w.NextPartition()
		}
	}
	w.Emit(l.out, edits)
	testkit.Must(t, l.out.Flush())
	return holes
}

func TestALargeProduceArrivesWholeThroughAPipe(t *testing.T) {
	for name, c := range map[string]struct {
		topics [][]int
		holes  bool
	}{
		"one batch":              {[][]int{{200_000}}, true},
		"several topics":         {[][]int{{70_000, 40_000}, {}, {90_000}}, true},
		"a small batch between":  {[][]int{{70_000, 100, 70_000}}, true},
		"more than a pipe holds": {[][]int{{900_000, 1_100_000}}, true},
		"a small batch first":    {[][]int{{100, 200_000}}, false},
		"too large":              {[][]int{{3_000_000}}, false},
	} {
		for _, version := range []int16{3, 12} {
			for _, piece := range []int{700, 1 << 30} { // small writes fill a pipe with few bytes
				t.Run(fmt.Sprint(name, " v", version, " in pieces of ", piece), func(t *testing.T) {
					client, from := tcpPair(t)
					to, broker := tcpPair(t)
					l := newLink(from, to, wire.NewRequestReader)
					defer l.close(t)
					var frames [][]byte
					var want []byte
					for range 4 {
						request := produceOf(version, c.topics)
						frames = append(frames, requestFrame(request))
						for i := range request.Topics {
							request.Topics[i].Topic = "dev.t"
						}
						want = append(want, requestFrame(request)...)
					}
					go func() {
						for part := range slices.Chunk(slices.Concat(frames...), piece) {
							_, _ = client.Write(part) // a failure shows as missing bytes
						}
					}()
					arrived := make(chan []byte)
					go func() {
						got, _ := io.ReadAll(broker)
						arrived <- got
					}()
					for i, frame := range frames { // the third is filled, and so the fourth is copied
						if holes := passProduce(t, l, frame, i == 2); holes != (c.holes && i < 3) {
							t.Errorf("frame %d has holes: %v", i, holes)
						}
					}
					testkit.Must(t, to.Close())
					if got := <-arrived; !bytes.Equal(got, want) {
						t.Errorf("the broker got %d bytes that are not the %d due", len(got), len(want))
					}
				})
			}
		}
	}
}

func TestAProduceThatIsCutShortLeavesNothingInAPipe(t *testing.T) {
	budget := wire.NewBudget(256<<20, 100<<20)
	defer budget.Close()
	for _, cut := range []int{50_000, 0} {
		client, from := tcpPair(t)
		to, broker := tcpPair(t)
		account := budget.NewAccount(func() {})
		out := wire.NewWriter(wire.NewSocket(to, account))
		l := &link{budget, wire.NewRequestReader(wire.NewSocket(from, account), out), out}
		frame := requestFrame(produceOf(12, [][]int{{200_000}}))
		go func() {
			_, _ = client.Write(frame[:len(frame)-cut])
			_ = client.Close()
			_, _ = io.Copy(io.Discard, broker)
		}()
		if cut == 0 {
			passProduce(t, l, frame, true)
		} else if _, err := l.in.PeekRequest(len(frame)); err == nil {
			t.Error("a frame that is cut short is read")
		}
		l.in.Close()
	}
}

// FuzzPeekRequest overwrites a few bytes of a large Produce near one of its fields. The frame must come out as it went in,
// whether its holes are filled or sent, and the next frame too.
func FuzzPeekRequest(f *testing.F) {
	f.Add(true, uint16(40_000), uint16(40_000), false, uint8(0), []byte{}, false)
	f.Add(false, uint16(65_000), uint16(100), true, uint8(30), []byte{0xff}, true)
	f.Add(true, uint16(33_000), uint16(65_000), true, uint8(40), []byte{1, 0, 0x7f}, false)
	f.Add(false, uint16(65_000), uint16(100), false, uint8(53), []byte{0x80}, false) // a second batch in the first partition
	client, from := tcpPair(f)
	to, broker := tcpPair(f)
	f.Fuzz(func(t *testing.T, flexible bool, first, second uint16, between bool, at uint8, damage []byte, fill bool) {
		version := int16(3)
		if flexible {
			version = 12
		}
		sent := requestFrame(produceOf(version, [][]int{{int(first) + 12}, {int(second) + 12, 40_000}}))
		start := 4 + int(at) // after the length
		if between {
			start += int(first)
		}
		copy(sent[start:], damage)
		l := newLink(from, to, wire.NewRequestReader)
		defer l.close(t)
		want := slices.Concat(sent, sent)
		arrived := make(chan []byte, 1)
		go func() { _, _ = client.Write(want) }() // a failure shows as missing bytes
		go func() {
			got := make([]byte, len(want))
			_, _ = io.ReadFull(broker, got)
			arrived <- got
		}()
		for range 2 {
			size, err := l.in.Next(wire.MinRequest, 100<<20)
			testkit.Must(t, err)
			frame, err := l.in.PeekRequest(size)
			testkit.Must(t, err)
			l.in.Discard(size)
			if !slices.Equal(batchHeaders(frame), batchHeaders(sent)) {
				t.Error("a walk of the frame reads a hole")
			}
			if fill {
				testkit.Must(t, l.out.FillHoles())
			}
			l.out.Queue(frame)
		}
		testkit.Must(t, l.out.Flush())
		if !bytes.Equal(<-arrived, want) {
			t.Error("the broker got other bytes than the client sent")
		}
	})
}

// batchHeaders is what the data lane may read of a Produce that has holes: names, and the header of each partition's
// first two batches.
func batchHeaders(frame []byte) (read []string) {
	h, _ := wire.ParseHeader(frame)
	for w := wire.WalkProduce(frame, &h); w.NextTopic(); {
		for w.NextPartition() {
			first := w.Records[:min(len(w.Records), 61)]
			var rest []byte
			if len(first) > 12 {
				rest = w.Records[min(uint64(binary.BigEndian.Uint32(first[8:]))+12, uint64(len(w.Records))):]
			}
			read = append(read, fmt.Sprintf("%v %v %v %x", w.Topic, w.Partition, first, rest[:min(len(rest), 61)]))
		}
	}
	return read
}
