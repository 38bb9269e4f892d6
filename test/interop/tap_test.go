//go:build interop

package interop

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// tapHost is the address that the gateway advertises in these tests. A tap listens there, on the gateway's own port
// numbers, and so sees every byte that a client receives.
const tapHost = "127.0.0.2"

// replicaHost is where a second replica listens, on the same port numbers.
const replicaHost = "127.0.0.3"

type tapOptions struct {
	maxFetch   int16         // lowers the highest Fetch version that clients are offered
	produceLag time.Duration // holds each Produce reply back, so that later requests are in flight
	balanced   bool          // sends every second connection to replicaHost
}

// traffic is what a tap has seen.
type traffic struct {
	connections  int
	in, out      int64 // the bytes of requests and of replies
	produces     int
	fetchVersion int16 // of the latest Fetch
	blankedTags  int   // Fetch replies that end in a tag which Kafka does not define
	leaks        []string
}

type tap struct {
	tapOptions

	mu        sync.Mutex
	forbidden [][]byte
	seen      traffic
}

// startTap relays the ports. It fails the test if a reply holds anything forbidden.
func startTap(t *testing.T, firstPort, count int, options tapOptions, forbidden [][]byte) *tap {
	tp := &tap{tapOptions: options, forbidden: forbidden}
	for port := firstPort; port < firstPort+count; port++ {
		listener, err := net.Listen("tcp", net.JoinHostPort(tapHost, fmt.Sprint(port)))
		testkit.Must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go tp.accept(listener, port)
	}
	t.Cleanup(func() {
		for _, leak := range tp.traffic().leaks {
			t.Errorf("a client received %s", leak)
		}
	})
	return tp
}

func (tp *tap) forbid(text string) {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	tp.forbidden = append(tp.forbidden, []byte(text))
}

func (tp *tap) traffic() traffic {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	return tp.seen
}

func (tp *tap) accept(listener net.Listener, port int) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", net.JoinHostPort(tp.nextHost(), fmt.Sprint(port)))
		if err != nil {
			_ = client.Close()
			continue
		}
		asked := &sync.Map{} // correlation id -> header
		go tp.relayRequests(client, server.(*net.TCPConn), asked)
		go tp.relayReplies(client, server, asked)
	}
}

func (tp *tap) nextHost() string {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	if tp.seen.connections++; tp.balanced && tp.seen.connections%2 == 0 {
		return replicaHost
	}
	return "127.0.0.1"
}

type header struct {
	key     kmsg.Key
	version int16
}

func (tp *tap) relayRequests(client net.Conn, server *net.TCPConn, asked *sync.Map) {
	defer func() { _ = server.CloseWrite() }()
	for {
		frame, err := readFrame(client)
		if err != nil {
			return
		}
		h := header{kmsg.Key(binary.BigEndian.Uint16(frame[4:])), int16(binary.BigEndian.Uint16(frame[6:]))}
		asked.Store(binary.BigEndian.Uint32(frame[8:]), h)
		tp.mu.Lock()
		tp.seen.in += int64(len(frame))
		if h.key == kmsg.Produce {
			tp.seen.produces++
		}
		tp.mu.Unlock()
		if _, err := server.Write(frame); err != nil {
			return
		}
	}
}

func (tp *tap) relayReplies(client, server net.Conn, asked *sync.Map) {
	defer client.Close()
	defer server.Close()
	for {
		frame, err := readFrame(server)
		if err != nil {
			return
		}
		stored, _ := asked.LoadAndDelete(binary.BigEndian.Uint32(frame[4:]))
		h, _ := stored.(header)
		tp.inspect(h, frame)
		if h.key == kmsg.Produce {
			time.Sleep(tp.produceLag)
		}
		if h.key == kmsg.ApiVersions && tp.maxFetch > 0 {
			frame = capFetch(frame, h.version, tp.maxFetch)
		}
		if _, err := client.Write(frame); err != nil {
			return
		}
	}
}

func (tp *tap) inspect(h header, frame []byte) {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	tp.seen.out += int64(len(frame))
	for _, secret := range tp.forbidden {
		if at := bytes.Index(frame, secret); at >= 0 && len(tp.seen.leaks) < 5 {
			around := frame[max(at-60, 0):min(at+100, len(frame))]
			tp.seen.leaks = append(tp.seen.leaks, fmt.Sprintf("%q in %s v%d: %q", secret, h.key.Name(), h.version, around))
		}
	}
	if h.key != kmsg.Fetch {
		return
	}
	tp.seen.fetchVersion = h.version
	fetched := kmsg.FetchResponse{Version: h.version}
	// Length, correlation id and the header's empty tags come first.
	if h.version >= 16 && fetched.ReadFrom(frame[9:]) == nil && fetched.UnknownTags.Len() > 0 {
		tp.seen.blankedTags++
	}
}

func capFetch(frame []byte, version, highest int16) []byte {
	versions := kmsg.ApiVersionsResponse{Version: version}
	if versions.ReadFrom(frame[8:]) != nil || versions.ErrorCode != 0 {
		return frame // The client asks again in an older version.
	}
	for i, api := range versions.ApiKeys {
		if api.ApiKey == kmsg.Fetch.Int16() {
			versions.ApiKeys[i].MaxVersion = highest
		}
	}
	capped := versions.AppendTo(slices.Clone(frame[:8]))
	binary.BigEndian.PutUint32(capped, uint32(len(capped)-4))
	return capped
}

// readFrame returns a request or reply with its length in front.
func readFrame(r io.Reader) ([]byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return nil, err
	}
	frame := append(length[:], make([]byte, binary.BigEndian.Uint32(length[:]))...)
	_, err := io.ReadFull(r, frame[4:])
	return frame, err
}
