//go:build chaos && linux

package chaos

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// memoryLimit is the default limits.buffer_memory, and what the process may take beside it.
const memoryLimit = (256 + 64) * mib

func TestBadClientsCannotRaiseMemoryOrStopOthers(t *testing.T) {
	fetch := rig.Frame(rig.Fetch("orders", 50_000_000))
	announce := func(declared, sent int) []byte {
		return append(binary.BigEndian.AppendUint32(nil, uint32(declared)), make([]byte, sent)...)
	}
	illegalNames := func(n int) []byte {
		request := &kmsg.MetadataRequest{Version: 4, Topics: make([]kmsg.MetadataRequestTopic, n)}
		for i := range request.Topics {
			request.Topics[i].Topic = new(fmt.Sprint("!", i))
		}
		return rig.Frame(request)
	}
	// 200 connections send unread, and 1,000 send stalled.
	for _, c := range []struct {
		name            string
		unread, stalled []byte
		held            bool
	}{
		{"stalled after the length", fetch, announce(100_000_000, 0), false},
		{"stalled after 500 kB", fetch, announce(100_000_000, 500_000), false},
		{"stalled after 99 MB", fetch, announce(100_000_000, 99_000_000), false},
		{"stalled inside an ordinary size", fetch, announce(1_000_000, 500_000), false},
		{"replies held whole", slices.Repeat(fetch, 4), announce(100_000_000, 500_000), true}, // one may fit in the sockets
		{"the most items", illegalNames(250_000), announce(100_000_000, 0), false},
		{"the most refusals", illegalNames(25_000), announce(100_000_000, 0), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := startFixture(t)
			client := s.newRoundTripper(t)
			testkit.Must(t, client.roundTrip(t.Context(), 0))
			if c.held {
				sendAndStall(t, s.held, 200, c.unread)
			} else {
				sendAndStall(t, s.bulk, 200, c.unread)
			}
			sendAndStall(t, s.bulk, 1000, c.stalled)

			var waits []time.Duration
			for end := time.Now().Add(15 * time.Second); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
				start := time.Now()
				testkit.Must(t, client.roundTrip(t.Context(), 100<<10))
				waits = append(waits, time.Since(start).Round(time.Millisecond))
			}
			slices.Sort(waits)
			peak := s.memory(t, "VmHWM")
			t.Logf("peak %d MiB; %.0f closed for memory; %d round trips of 100 KiB, median %s, longest %s", peak/mib,
				s.Metric(t, "topicwarden_connections_closed_total", `reason="memory_pressure"`), len(waits), waits[len(waits)/2], slices.Max(waits))
			if peak > memoryLimit {
				t.Errorf("the peak is above %d MiB", memoryLimit/mib)
			}
			if slices.Max(waits) > 10*time.Second { // a third of what clients wait for a reply
				t.Error("the ordinary client was kept waiting")
			}
			if n := s.Metric(t, "topicwarden_connections_closed_total", `namespace="shop"`, `reason="memory_pressure"`); n > 0 {
				t.Errorf("%.0f of the ordinary client's connections were closed", n)
			}
		})
	}
}

// sendAndStall opens n connections that send as much of the bytes as the gateway takes, and never read.
func sendAndStall(t *testing.T, address string, n int, bytes []byte) {
	for range n {
		conn := rig.Dial(t, address).Conn.(*net.TCPConn)
		testkit.Must(t, conn.SetReadBuffer(socketBuffer))
		testkit.Must(t, conn.SetWriteBuffer(socketBuffer))
		go func() { _, _ = conn.Write(bytes) }() // it may well be closed first
	}
}

func TestBadClientsWithHugeProducesAllFinish(t *testing.T) {
	s := startFixture(t)
	request := rig.Produce("orders", 100_000_000)
	_, _ = rand.Read(request.Topics[0].Partitions[0].Records[100:])
	var frame []byte
	producers := make([]*rig.Raw, 10)
	for i := range producers {
		producers[i] = rig.Dial(t, s.bulk)
		frame = producers[i].Frame(request)
	}

	start := time.Now()
	var writers sync.WaitGroup
	for _, p := range producers {
		testkit.Must(t, p.SetWriteDeadline(start.Add(harness.Timeout)))
		writers.Go(func() {
			if _, err := p.Write(frame); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	want := int64(crc32.ChecksumIEEE(frame[len(frame)-summed:]))
	for _, p := range producers {
		if got := p.Receive().(*kmsg.ProduceResponse).Topics[0].Partitions[0].BaseOffset; got != want {
			t.Errorf("the broker got other bytes: CRC %x, want %x", got, want)
		}
	}
	peak := s.memory(t, "VmHWM")
	t.Logf("ten Produces of 100 MB took %s; peak %d MiB", time.Since(start).Round(time.Millisecond), peak/mib)
	if peak > memoryLimit {
		t.Errorf("the peak is above %d MiB", memoryLimit/mib)
	}
}

func TestBadClientsThatDisconnectLeaveNothingBehind(t *testing.T) {
	s := startFixture(t)
	// The gateway's own client opens its connections when it first needs them.
	testkit.Must(t, rig.DisconnectAtEachStage(s.shop, "orders", 22))
	time.Sleep(15 * time.Second) // for the second refresh, and for unused pipes to be closed
	before := s.resourceUse(t)

	testkit.Must(t, rig.DisconnectAtEachStage(s.shop, "orders", 10_000))
	var after resourceUse
	harness.Eventually(t, func() error {
		if after = s.resourceUse(t); after.goroutines > before.goroutines || after.descriptors > before.descriptors || after.buffers > 0 {
			return fmt.Errorf("before %+v, after %+v", before, after)
		}
		return nil
	})
	t.Logf("before %+v, after %+v; %.0f connections; peak %d MiB",
		before, after, s.Metric(t, "topicwarden_connections_closed_total"), s.memory(t, "VmHWM")/mib)
	if n := s.Metric(t, "topicwarden_connections_closed_total", `reason="internal_error"`); n > 0 {
		t.Errorf("%.0f connections ended in an internal error", n)
	}
}

func TestBadClientsThatStallInsideARequestAreClosedAfterThirtySeconds(t *testing.T) {
	s := startFixture(t)
	idle, halfway := rig.Dial(t, s.shop), rig.Dial(t, s.shop)
	start := time.Now()
	_, err := halfway.Write(rig.Frame(rig.Produce("orders", 5000))[:2500])
	testkit.Must(t, err)
	halfway.WantClosed()
	if waited := time.Since(start); waited < 30*time.Second {
		t.Errorf("it was closed after only %s", waited)
	}
	rig.Ask[*kmsg.ApiVersionsResponse](idle, &kmsg.ApiVersionsRequest{})
}
