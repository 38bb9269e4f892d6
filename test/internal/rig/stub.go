package rig

import (
	"bufio"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"io"
	"math"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// Stub is a scripted broker. Left to itself it answers ApiVersions with all that kmsg knows, Metadata with its
// brokers and topics, and anything else with an empty reply.
type Stub struct {
	listener net.Listener
	workers  sync.WaitGroup

	mu       sync.Mutex
	handlers map[kmsg.Key]Handler
	streams  map[kmsg.Key]StreamHandler
	versions map[int16]int16 // the newest, by key
	brokers  []kmsg.MetadataResponseBroker
	topics   []string
	seen     map[kmsg.Key][]Request
	conns    map[net.Conn]bool
}

// Request is one that a stub has read.
type Request struct {
	kmsg.Request
	ClientID string
	// Conn is the connection that it came on, for handlers that keep state by connection.
	Conn net.Conn
}

// Handler edits the reply that the stub would give. It may block, and returns false to close the connection instead.
type Handler func(Request, kmsg.Response) bool

// Stream is a request whose body has not been read yet.
type Stream struct {
	Version     int16
	Correlation int32
	// Body is what follows the client id, starting with the header's tags if the version has any.
	Body *io.LimitedReader
	Conn net.Conn
}

// StreamHandler reads all of a request's body, and writes the reply's bytes itself. An error closes the connection.
type StreamHandler func(Stream) error

// StartStub starts a cluster of one broker, whose topics have one partition each.
func StartStub(t testing.TB, node int32, topics ...string) *Stub {
	t.Helper()
	return StartTLSStub(t, nil, node, topics...)
}

// StartTLSStub is StartStub for a broker that speaks TLS, unless config is nil.
func StartTLSStub(t testing.TB, config *tls.Config, node int32, topics ...string) *Stub {
	t.Helper()
	return loopback.StartStub(t, config, node, topics...)
}

// StartStub starts a stub on this network. It speaks TLS unless config is nil.
func (n *Network) StartStub(t testing.TB, config *tls.Config, node int32, topics ...string) *Stub {
	t.Helper()
	listener, err := n.listenOnAnyPort(t)
	testkit.Must(t, err)
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	s := &Stub{
		listener: listener, topics: topics, handlers: map[kmsg.Key]Handler{}, streams: map[kmsg.Key]StreamHandler{},
		versions: map[int16]int16{}, seen: map[kmsg.Key][]Request{}, conns: map[net.Conn]bool{},
	}
	for key := range int16(kmsg.MaxKey + 1) {
		s.versions[key] = kmsg.RequestForKey(key).MaxVersion()
	}
	s.brokers = []kmsg.MetadataResponseBroker{{NodeID: node, Host: "127.0.0.1", Port: s.Port()}}
	s.workers.Go(s.accept)
	t.Cleanup(func() {
		s.Stop()
		s.workers.Wait()
	})
	return s
}

// Join makes one cluster of the stubs, and of no others.
func Join(stubs ...*Stub) {
	for i, s := range stubs {
		s.mu.Lock()
		s.brokers = s.brokers[:1:1]
		for _, other := range slices.Concat(stubs[:i], stubs[i+1:]) {
			s.brokers = append(s.brokers, other.brokers[0])
		}
		s.mu.Unlock()
	}
}

// TopicID is the id that a stub gives a topic.
func TopicID(physical string) [16]byte {
	sum := sha256.Sum256([]byte(physical))
	return [16]byte(sum[:16])
}

// Address is where the stub listens.
func (s *Stub) Address() string { return s.listener.Addr().String() }

// Port is the port of Address.
func (s *Stub) Port() int32 {
	_, port, _ := net.SplitHostPort(s.Address()) // a listener's address always has one
	number, _ := strconv.Atoi(port)
	return int32(number)
}

// Handle scripts an API, for the gateway's own requests too.
func (s *Stub) Handle(key kmsg.Key, h Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[key] = h
}

// HandleStream scripts an API whose frames are too large to hold, or whose reply is not Kafka's. Seen leaves it out.
func (s *Stub) HandleStream(key kmsg.Key, h StreamHandler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[key] = h
}

// Advertise sets the newest version of an API.
func (s *Stub) Advertise(key kmsg.Key, newest int16) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.versions[key.Int16()] = newest
}

// Seen returns the requests of an API so far: those with that client id, or all for "".
func (s *Stub) Seen(key kmsg.Key, clientID string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.seen[key]), func(r Request) bool { return clientID != "" && r.ClientID != clientID })
}

// Connections counts those that are open.
func (s *Stub) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

// HangUp closes every connection, and goes on listening.
func (s *Stub) HangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.conns {
		_ = conn.Close()
	}
}

// Stop stops listening, and closes every connection.
func (s *Stub) Stop() {
	_ = s.listener.Close()
	s.HangUp()
}

func (s *Stub) accept() {
	defer s.HangUp()
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.mu.Lock()
		s.conns[conn] = true
		s.mu.Unlock()
		s.workers.Go(func() {
			requests := bufio.NewReader(conn)
			for open := true; open; {
				open = s.serve(requests, conn)
			}
			_ = conn.Close()
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.conns, conn)
		})
	}
}

// serve answers one request, and reports whether the connection goes on.
func (s *Stub) serve(requests io.Reader, conn net.Conn) bool {
	var header struct {
		Length       int32
		Key, Version int16
		Correlation  int32
		IDLength     int16
	}
	if err := binary.Read(requests, binary.BigEndian, &header); err != nil {
		return false
	}
	body := &io.LimitedReader{R: requests, N: int64(header.Length) + 4 - int64(binary.Size(header))}
	clientID := make([]byte, max(header.IDLength, 0))
	if _, err := io.ReadFull(body, clientID); err != nil {
		return false
	}
	s.mu.Lock()
	stream := s.streams[kmsg.Key(header.Key)]
	s.mu.Unlock()
	if stream != nil {
		return stream(Stream{header.Version, header.Correlation, body, conn}) == nil
	}

	request := Request{kmsg.RequestForKey(header.Key), string(clientID), conn}
	if request.Request == nil || body.N < 0 || body.N > maxFrame {
		return false
	}
	request.SetVersion(header.Version)
	in := kbin.Reader{Src: make([]byte, body.N)}
	if _, err := io.ReadFull(body, in.Src); err != nil {
		return false
	}
	if request.IsFlexible() {
		kmsg.SkipTags(&in)
	}
	if request.ReadFrom(in.Src) != nil {
		return false
	}

	reply, handler := s.prepare(request)
	if handler != nil && !handler(request, reply) {
		return false
	}
	if produce, ok := request.Request.(*kmsg.ProduceRequest); ok && produce.Acks == 0 {
		return true
	}
	_, err := conn.Write(ReplyFrame(header.Correlation, reply))
	return err == nil
}

// ReplyFrame encodes a reply with its length and header.
func ReplyFrame(correlation int32, reply kmsg.Response) []byte {
	frame := kbin.AppendInt32(make([]byte, 4), correlation)
	if reply.IsFlexible() && reply.Key() != kmsg.ApiVersions.Int16() {
		frame = append(frame, 0)
	}
	return withLength(reply.AppendTo(frame))
}

func (s *Stub) prepare(request Request) (kmsg.Response, Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := kmsg.Key(request.Key())
	s.seen[key] = append(s.seen[key], request)
	reply := request.ResponseKind()
	switch reply := reply.(type) {
	case *kmsg.ApiVersionsResponse:
		for key, newest := range s.versions {
			reply.ApiKeys = append(reply.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key, MaxVersion: newest})
		}
		if newest := s.versions[reply.Key()]; reply.Version > newest {
			reply.Version, reply.ErrorCode = 0, kerr.UnsupportedVersion.Code
			reply.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: reply.Key(), MaxVersion: newest}}
		}
	case *kmsg.MetadataResponse:
		reply.Brokers, reply.ControllerID, reply.ClusterID = slices.Clone(s.brokers), s.brokers[0].NodeID, new("stub")
		asked := request.Request.(*kmsg.MetadataRequest).Topics
		if asked == nil {
			for _, name := range s.topics {
				asked = append(asked, kmsg.MetadataRequestTopic{Topic: &name})
			}
		}
		for _, topic := range asked {
			reply.Topics = append(reply.Topics, s.describe(topic))
		}
	}
	return reply, s.handlers[key]
}

func (s *Stub) describe(asked kmsg.MetadataRequestTopic) kmsg.MetadataResponseTopic {
	for _, name := range s.topics {
		if asked.TopicID == TopicID(name) || asked.Topic != nil && *asked.Topic == name {
			leader := s.brokers[0].NodeID
			return kmsg.MetadataResponseTopic{Topic: &name, TopicID: TopicID(name), AuthorizedOperations: math.MinInt32, Partitions: []kmsg.MetadataResponseTopicPartition{
				{Leader: leader, Replicas: []int32{leader}, ISR: []int32{leader}},
			}}
		}
	}
	code := kerr.UnknownTopicOrPartition.Code
	if asked.TopicID != [16]byte{} {
		code = kerr.UnknownTopicID.Code
	}
	return kmsg.MetadataResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID, ErrorCode: code}
}
