package api

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/event"
)

const (
	// maxReading bounds the topics that a connection is remembered to have in its fetch or share session.
	maxReading = 4096
	// readingEvery is how often those are noted as read.
	readingEvery = time.Second
)

// tracking is what a connection keeps to record its client's activity. Only meter and the early counts may be used
// outside the goroutine that handles requests.
type tracking struct {
	meter    atomic.Pointer[activity.Meter] // nil where activity is not kept, and before the first request after the login
	recorder *activity.Recorder
	client   activity.Client
	now      time.Time // of the current request
	// earlyIn and earlyOut are the bytes from before there was a meter.
	earlyIn, earlyOut atomic.Int32

	// reading are the topics of the open fetch or share session, whose later requests name none while no records come.
	// One that leaves the session stays here until the client opens another.
	reading     map[*activity.Counter]struct{}
	readingSeen time.Time
	uncommitted bool // the current request is a Fetch with the isolation level read_uncommitted
}

// software is what a client says of itself in ApiVersions.
type software struct{ name, version string }

func (s *Session) noteSoftware(request *kmsg.ApiVersionsRequest) {
	if request.ClientSoftwareName != "" {
		const most = 255
		name, version := request.ClientSoftwareName, request.ClientSoftwareVersion
		s.software = software{strings.Clone(name[:min(len(name), most)]), strings.Clone(version[:min(len(version), most)])}
	}
}

// track finds the client's meter for the next request. It allocates nothing unless the client has changed.
func (s *Session) track(ns *Namespace, key kmsg.Key) {
	t := &s.tracking
	meter := t.meter.Load()
	if ns.recorder == nil || meter == nil && key == kmsg.ApiVersions { // which is about to say what the client is
		t.meter.Store(nil)
		return
	}
	t.now = time.Now()
	who := s.permissions.who
	client := activity.Client{Principal: who.Names[0], ID: s.Client.ID, Software: s.software.name, Version: s.software.version, Host: t.client.Host}
	if meter != nil && t.recorder == ns.recorder && t.client == client && !meter.Dropped() {
		return
	}
	if who.Host.IsValid() {
		client.Host = who.Host.String()
	}
	if meter != nil && meter.Dropped() && len(t.reading) > 0 {
		s.fetchSessionsStale = true // a new session names its topics to the new meter
	}
	t.recorder, t.client, meter = ns.recorder, client, ns.recorder.Meter(client, t.now)
	meter.Transferred(int(t.earlyIn.Swap(0)), int(t.earlyOut.Swap(0)), t.now)
	t.meter.Store(meter)
}

// Transferred counts a finished request toward the client's activity. Any goroutine may call it.
func (s *Session) Transferred(key int16, in, out int) {
	t := &s.tracking
	if meter := t.meter.Load(); meter != nil {
		meter.Transferred(in, out, time.Now())
	} else if k := kmsg.Key(key); k == kmsg.ApiVersions || k == kmsg.SASLHandshake || k == kmsg.SASLAuthenticate {
		t.earlyIn.Add(int32(in))
		t.earlyOut.Add(int32(out))
	}
}

// Ended notes that the connection has closed.
func (s *Session) Ended() { s.tracking.meter.Load().Changed() }

// use records something that the client may do, and is doing.
func (t *tracking) use(a attempt, bytes int) *activity.Counter {
	return t.meter.Load().Use(activity.Action{Operation: a.operation, Type: a.kind, Name: a.name}, bytes, t.now)
}

// notePermitted keeps an attempt for recordUses. To add a topic to a transaction is not yet to write to it.
func (x *exchange) notePermitted(a attempt) {
	if x.ns.recorder != nil && (x.row.key != kmsg.AddPartitionsToTxn || a.kind != access.Topic) {
		x.permitted = append(x.permitted, a)
	}
}

// noteRuledOut keeps a name out of recordUses. A client that waits behind a fence still uses it.
func (x *exchange) noteRuledOut(logical, rule string) {
	if x.ruledOut == nil {
		x.ruledOut = map[string]bool{}
	}
	if rule != event.RuleFence {
		x.ruledOut[logical] = true
	}
}

// recordUses records what the request had permission for, unless a rule then refused it.
func (x *exchange) recordUses() {
	for _, a := range x.permitted {
		if !x.ruledOut[a.name] {
			x.tracking.use(a, 0)
		}
	}
}

// fetching starts a Fetch or ShareFetch. An idle consumer counts as reading the topics of its session.
func (t *tracking) fetching(epoch int32, uncommitted bool) {
	t.uncommitted = uncommitted
	switch {
	case len(t.reading) == 0:
	case !incremental(epoch):
		clear(t.reading)
	case t.now.Sub(t.readingSeen) >= readingEvery:
		t.readingSeen = t.now
		for topic := range t.reading {
			topic.Touch(t.now)
			t.noteIsolation(topic)
		}
	}
}

// read records a topic that a Fetch or ShareFetch names.
func (t *tracking) read(logical string, epoch int32) {
	counter := t.use(attempt{access.Read, access.Topic, logical}, 0)
	t.noteIsolation(counter)
	if counter == nil || epoch == sessionless || len(t.reading) >= maxReading {
		return
	}
	if t.reading == nil {
		t.reading = map[*activity.Counter]struct{}{}
	}
	t.reading[counter] = struct{}{}
}

func (t *tracking) noteIsolation(topic *activity.Counter) {
	if t.uncommitted && topic != nil {
		topic.TouchUncommitted(t.now)
	}
}

// readID is read for a topic id that is not looked up, since no request waits for its record. It is known if any client
// has asked this replica about the topic.
func (t *tracking) readID(ns *Namespace, id [16]byte, epoch int32) {
	if known := ns.topicByID(id); known != nil {
		t.read(known.logical, epoch)
	}
}

// fetchedTopic returns the logical name of a topic that the control lane has passed, which has either that or an id.
func (x *exchange) fetchedTopic(logical string, id [16]byte) (string, bool) {
	if x.ns.recorder == nil || id == [16]byte{} {
		return logical, x.ns.recorder != nil
	}
	if t := x.ns.topicByID(id); t != nil {
		return t.logical, true
	}
	return "", false
}

// noteFetching records a topic of a request that the control lane passes, by its physical name or its id.
func (x *exchange) noteFetching(physical string, id [16]byte, epoch int32) {
	logical, _ := x.ns.config.Topics.Logical(physical)
	if logical, ok := x.fetchedTopic(logical, id); ok {
		x.tracking.read(logical, epoch)
	}
}

// noteFetched counts the bytes of records in a reply that has been mapped.
func (x *exchange) noteFetched(logical string, id [16]byte, bytes int) {
	if logical, ok := x.fetchedTopic(logical, id); ok && bytes > 0 {
		x.tracking.use(attempt{access.Read, access.Topic, logical}, bytes)
	}
}
