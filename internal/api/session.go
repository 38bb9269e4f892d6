package api

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/batch"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// Conn is a client's connection, as handlers see it. An error from any method ends the connection.
type Conn interface {
	// Call sends a request on the client's upstream connection and waits for the reply, which is nil for a Produce
	// with acks=0.
	Call(kmsg.Request) (kmsg.Response, error)
	// List is Call for a request that wire.Listing can walk. The reply holds only the entries that keep chooses. With
	// share it may be the reply to an equal request of another client, sent later to the same broker as the same user.
	List(request kmsg.Request, keep wire.Keep, share bool) (kmsg.Response, error)
	// CallNode asks another broker as the same upstream user, on a connection of its own. That cannot be done where
	// the client's login is relayed. Its error leaves the client's connection usable.
	CallNode(node int32, request kmsg.Request) (kmsg.Response, error)
	// Enqueue gives a data-lane request its place in the reply queue, and renumbers its frame for the broker.
	Enqueue(frame []byte, f Forwarded) error
	// ExpectNoReply numbers a data-lane Produce with acks=0, in place of Enqueue.
	ExpectNoReply(frame []byte)
	// AwaitReplies waits until the replies to all earlier requests have been written, or the connection has ended.
	AwaitReplies()
	// Charge takes memory from the budget until the request has been answered.
	Charge(bytes int) error
	// Advertise returns the address at which the client reaches a broker, if there is one. Any goroutine may call it.
	Advertise(node int32) (host string, port int32, ok bool)
	// LookupFailed logs a look-up that failed.
	LookupFailed(error)
	// AuditSkipped logs a failed look-up that only a rule in audit mode needed.
	AuditSkipped(error)
	// Pause waits for a rate quota.
	Pause(time.Duration) error
	batch.Client
}

// Session is what one connection remembers between requests. Its requests are handled one at a time, while another
// goroutine passes the data lane's replies.
type Session struct {
	// Client is who is connected. Only the goroutine that handles requests may touch it.
	Client event.Client
	// HasStore means that the cluster has a store, so that the ACL calls are served even if its brokers lack them.
	HasStore bool

	table *Table
	conn  Conn

	fetches      fetchState
	software     software
	schemas      *schemaCheck // nil until a rule needs it
	tracking     tracking
	permissions  permissions
	fences       fences
	judgedClient judgedClient
	// uncommittedUnder is the namespace under which the last Fetch was judged as reading uncommitted, or nil.
	uncommittedUnder *Namespace
	// A fetch or share session goes on serving topics that later requests do not name. When the rights change, or an item
	// was left out of a share session, the client must open a new one, which names them all again.
	fetchSessionsStale, shareSessionStale bool
	assignment                            *memberAssignment // nil unless the namespace has access settings
	pacing                                pacing
	lastTransactionalID                   acceptedID     // the last transactional id
	lastGroup                             acceptedID     // the last group id
	commits                               *recentCommits // nil until there is one outside a generation
	protocolTypes                         map[string]string
	unknownIDs                            [][16]byte // of topics that a Produce was refused for
}

// NewSession starts a connection's session.
func (t *Table) NewSession(conn Conn, client event.Client) *Session {
	return &Session{table: t, conn: conn, Client: client}
}

// SetClientID notes a request's client id.
func (s *Session) SetClientID(h *wire.Header) {
	if s.Client.ID != h.ClientID.Value {
		s.Client.ID = strings.Clone(h.ClientID.Value)
	}
}

const (
	// MaxControlRequest is the largest request of any API but Produce.
	MaxControlRequest = 16 << 20
	// maxHiddenRequest is the largest request that is decoded only to be refused.
	maxHiddenRequest = 64 << 10
	// ItemCost is roughly what kmsg's structure for an item takes, together with its answer.
	ItemCost = 256
	// refusalCost is roughly what a refused item takes on top of that, with its message and the garbage of making it.
	refusalCost = 1 << 10
)

// CheckHeader refuses, from its header alone, a request that the gateway will not read. Brokers too close the connection.
func (t *Table) CheckHeader(h *wire.Header, size int) error {
	r := t.row(h.Key)
	switch {
	case r == nil:
		return event.Fail(event.UnsupportedAPI, fmt.Errorf("API key %d is not known", h.Key))
	case !r.serves(h.Version) && r.key != kmsg.ApiVersions:
		return event.Fail(event.UnsupportedAPI,
			fmt.Errorf("%s v%d is not served, only v%d to v%d", r.key.Name(), h.Version, r.min, r.max))
	}
	if err := r.mismatch(min(max(h.Version, r.min), r.max)); err != nil {
		return event.Fail(event.UnsupportedAPI, fmt.Errorf("%s is not served, because this build's kmsg is not the one reviewed: %w", r.key.Name(), err))
	}
	limit := MaxControlRequest
	if r.audience == nobody {
		limit = maxHiddenRequest
	}
	if size > limit && r.key != kmsg.Produce {
		return event.Fail(event.OverLimit, fmt.Errorf("%s request of %d bytes; the limit is %d", r.key.Name(), size, limit))
	}
	return nil
}

// Decode decodes a request that has passed CheckHeader. Its byte strings share the frame's memory.
func (s *Session) Decode(h *wire.Header, frame []byte) (kmsg.Request, error) {
	r := s.table.row(h.Key)
	request := r.key.Request()
	request.SetVersion(h.Version)
	body, err := h.Body(frame, request.IsFlexible())
	var items int
	if err == nil {
		items, err = r.layouts[h.Version]().request.Count(body, request.IsFlexible())
	}
	if err != nil {
		return nil, badRequest(h, err)
	}
	if err := s.conn.Charge(items * ItemCost); err != nil {
		return nil, err
	}
	if err := request.ReadFrom(body); err != nil {
		return nil, badRequest(h, err)
	}
	return request, nil
}

// Serve answers a request that has passed CheckHeader on the control lane. The reply is nil where none is due. An error ends the
// connection, after the reply if there is one.
func (s *Session) Serve(ctx context.Context, ns *Namespace, h *wire.Header, frame []byte) (kmsg.Response, error) {
	r := s.table.row(h.Key)
	if !r.serves(h.Version) {
		return s.table.unsupportedVersion(), nil
	}
	request, err := s.Decode(h, frame)
	if err != nil {
		return nil, err
	}
	x := &exchange{Session: s, ctx: ctx, ns: ns, row: r, size: len(frame), version: h.Version, rights: s.permissions.rights}
	x.call = x.askBroker
	x.decodeAgain = func() (kmsg.Request, error) { return s.Decode(h, frame) }
	defer x.endReview()
	defer x.recordUses()
	switch {
	case r.underAccess != nil && ns.config.Access != nil:
		return r.underAccess(x, request)
	case r.audience == nobody || r.audience == operators && !ns.seesCluster:
		return x.refuseAll(x.reportOutOfScope(r.denied()))
	}
	if refusal := x.permitRequest(); refusal != nil {
		return x.refuseAll(refusal)
	}
	if r.serve != nil {
		return r.serve(x, request)
	}
	return x.relay(request)
}
