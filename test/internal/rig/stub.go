package rig

import (
	"bufio"
	"crypto/sha256"
	"io"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Stub is a scripted broker. Left to itself it answers ApiVersions with all that kmsg knows, Metadata with its
// brokers and topics, and anything else with an empty reply.
type Stub struct {
	listener net.Listener
	workers  sync.WaitGroup

	mu       sync.Mutex
	handlers map[kmsg.Key]Handler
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
}

// Handler edits the reply that the stub would give. It may block, and returns false to close the connection instead.
type Handler func(Request, kmsg.Response) bool

// StartStub starts a cluster of one broker, whose topics have one partition each.
func StartStub(t testing.TB, node int32, topics ...string) *Stub {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Must(t, err)
	s := &Stub{listener: listener, handlers: map[kmsg.Key]Handler{}, versions: map[int16]int16{}, topics: topics, conns: map[net.Conn]bool{}}
	s.seen = map[kmsg.Key][]Request{}
	for key := range int16(kmsg.MaxKey + 1) {
		s.versions[key] = kmsg.RequestForKey(key).MaxVersion()
	}
	s.brokers = []kmsg.MetadataResponseBroker{{NodeID: node, Host: "127.0.0.1", Port: int32(listener.Addr().(*net.TCPAddr).Port)}}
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

// Handle scripts an API, for the gateway's own requests too.
func (s *Stub) Handle(key kmsg.Key, h Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[key] = h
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

// HangUp closes every connection.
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
			for requests := bufio.NewReader(conn); s.serve(requests, conn); {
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
	frame, err := readFrame(requests)
	if err != nil {
		return false
	}
	in := kbin.Reader{Src: frame}
	request := Request{Request: kmsg.RequestForKey(in.Int16())}
	if request.Request == nil {
		return false
	}
	request.SetVersion(in.Int16())
	out := kbin.AppendInt32(make([]byte, 4), in.Int32())
	if id := in.NullableString(); id != nil {
		request.ClientID = *id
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
	if reply.IsFlexible() && reply.Key() != kmsg.ApiVersions.Int16() {
		out = append(out, 0)
	}
	_, err = conn.Write(withLength(reply.AppendTo(out)))
	return err == nil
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
			return kmsg.MetadataResponseTopic{Topic: &name, TopicID: TopicID(name), Partitions: []kmsg.MetadataResponseTopicPartition{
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
