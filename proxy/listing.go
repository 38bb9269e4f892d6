package proxy

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/coalesce"
	"github.com/topicwarden/topicwarden/internal/wire"
)

const (
	// sharedListingTimeout is how long others wait for a listing on one client's upstream connection, which may be dead
	// or throttled by the broker.
	sharedListingTimeout = 5 * time.Second
	// sharedListingTries is how many shared listings may fail before a client asks by itself.
	sharedListingTries = 2
)

var errSlowListing = errors.New("a shared listing took too long")

// upstreamPeer is the broker that a connection has reached, and who that broker takes it to be.
type upstreamPeer struct {
	// One name can lead to different clusters over time, and one IP address to different brokers by their TLS names.
	dialled, remote string
	identity        upstreamIdentity
}

// listingKey is equal for requests to which the broker would give the same reply.
type listingKey struct {
	peer         upstreamPeer
	key, version int16
	body         string
}

// listingGroups holds a group for each kind of listing that somebody is waiting for. The zero value is ready.
type listingGroups struct {
	mu     sync.Mutex
	groups map[listingKey]*listingGroup
}

type listingGroup struct {
	coalesce.Group[*wire.Listing]
	members int
}

// join returns the key's group, which lasts until every member has left. Leave reports whether the caller was the last.
func (l *listingGroups) join(key listingKey) (group *listingGroup, leave func() (last bool)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.groups == nil {
		l.groups = map[listingKey]*listingGroup{}
	}
	if group = l.groups[key]; group == nil {
		group = new(listingGroup)
		l.groups[key] = group
	}
	group.members++
	return group, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		group.members--
		if group.members == 0 {
			delete(l.groups, key)
		}
		return group.members == 0
	}
}

// spareListing keeps the memory of one finished listing until the next garbage collection. Fresh megabytes cost as much
// CPU as all else that is done with a listing. The zero value is ready.
type spareListing struct {
	mu      sync.Mutex
	listing weak.Pointer[wire.Listing]
}

// swap keeps l, which may be nil, and returns the listing that was kept, or else an empty one.
func (s *spareListing) swap(l *wire.Listing) *wire.Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := s.listing.Value()
	s.listing = weak.Make(l)
	return cmp.Or(kept, new(wire.Listing))
}

// ownListing is a listing on a client's own upstream connection. It is sent at most once, when it is first needed.
type ownListing struct {
	conn    *conn
	request kmsg.Request
	lent    atomic.Bool // a group has chosen it as the listing to share
	shared  bool        // other connections may be reading it, now or later
	started atomic.Bool
	done    chan struct{} // closed when listing and err are set
	listing *wire.Listing
	err     error
}

// run asks the broker, unless another call has begun to. The connection's handler must wait for done before it goes on.
func (o *ownListing) run() {
	started := o.started.Swap(true)
	if started {
		return
	}
	defer close(o.done)
	o.err = o.conn.recoverPanics(func() (err error) {
		o.listing, err = o.conn.askForListing(o.request)
		return err
	})
}

// lend runs the listing for a group, which gives up on it after a while.
func (o *ownListing) lend() (*wire.Listing, error) {
	o.lent.Store(true)
	go o.run()
	select {
	case <-o.done:
		return o.listing, o.err
	case <-time.After(sharedListingTimeout):
		return nil, errSlowListing
	}
}

// List is Call for a request that lists the whole cluster. It is part of api.Conn.
func (c *conn) List(request kmsg.Request, keep wire.Keep, share bool) (kmsg.Response, error) {
	own := &ownListing{conn: c, request: request, done: make(chan struct{})}
	used := c.current.used
	if share && !c.listenerConfig().Relays() { // a relayed login is known only to the broker, so it is like no other
		if reply, err := c.listWithOthers(request, keep, own); reply != nil || err != nil {
			return reply, err
		}
	}
	own.run()
	<-own.done
	if own.err != nil {
		return nil, own.err
	}
	// From here on the client pays only for its part, so one that does not read its reply holds little.
	selection := own.listing.Select(keep)
	if err := c.chargeExactly(used + decodingCost(selection)); err != nil {
		return nil, err
	}
	frame := selection.Frame()
	if !own.shared {
		c.server.spareListing.swap(own.listing)
	}
	return c.decodeReply(request, frame)
}

// listWithOthers answers from a listing that another client's connection sends after now. It returns no reply and no
// error if the client is to use its own listing, which may have been sent meanwhile for the others.
func (c *conn) listWithOthers(request kmsg.Request, keep wire.Keep, own *ownListing) (kmsg.Response, error) {
	// The answer must wait for the earlier ones anyway. After them, nothing that this client does can delay a listing
	// on its upstream connection.
	started, waited := c.server.uptime(), c.current.upstream
	if err := c.queue.awaitEmpty(); err != nil {
		return nil, err
	}
	group, leave := c.server.listings.join(listingKey{c.peer, request.Key(), request.GetVersion(), string(request.AppendTo(nil))})
	defer func() {
		last := leave()
		own.shared = own.lent.Load() && !last || c.ctx.Err() != nil // after an abort the group may yet call own.lend
	}()
	for range sharedListingTries {
		listing, err := group.Do(c.ctx, own.lend)
		if own.lent.Load() || c.ctx.Err() != nil {
			return nil, nil
		}
		if err != nil {
			continue // the failure is the other connection's
		}
		c.current.upstream = waited + c.server.uptime() - started
		// Waiting for memory here would keep the whole listing alive after its sender has stopped paying for it.
		selection := listing.Select(keep)
		charged := c.tryCharge(decodingCost(selection))
		if !charged {
			return nil, nil
		}
		reply, err := c.decodeReply(request, selection.Frame())
		if throttled, ok := reply.(kmsg.SetThrottleResponse); ok {
			throttled.SetThrottle(0) // the broker meant the sender
		}
		return reply, err
	}
	return nil, nil
}

// askForListing sends the request on the connection's own upstream connection, and finds the entries of the reply.
func (c *conn) askForListing(request kmsg.Request) (*wire.Listing, error) {
	if c.ctx.Err() != nil {
		return nil, errQueueClosed
	}
	spare := c.server.spareListing.swap(nil)
	frame, err := c.callForFrame(request, spare.Memory())
	if err != nil {
		return nil, err
	}
	listing, err := spare.Walk(frame, request)
	if err != nil {
		return nil, api.BadReply(request.Key(), request.GetVersion(), err)
	}
	return listing, nil
}

// decodingCost is the memory for a selection's frame, its decoded items and the reply that is made of them.
func decodingCost(s wire.Selection) int { return 2*s.Size + s.Items*api.ItemCost }
