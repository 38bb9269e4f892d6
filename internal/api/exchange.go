package api

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// exchange is one request on the control lane, from its decoding to its reply.
type exchange struct {
	*Session
	ctx     context.Context
	ns      *Namespace
	row     *row
	version int16 // the client's
	// original decodes the request again, as the client sent it.
	original func() (kmsg.Request, error)
	// call asks the broker.
	call func(kmsg.Request) (kmsg.Response, error)

	coordinatorType int8
	refused         []refusedItem // to be merged into the next reply
	emptied         bool          // every item of one of the request's lists was refused
	unresolved      *refusal      // for topic ids that a failed look-up left unknown
	defaultsUnknown bool          // see autoCreates
	// last is the latest name of each kind that was mapped, which is the one that an error text beside it quotes.
	last [3]namePair
}

type namePair struct{ logical, physical string }

// relay maps a request, asks the broker, and maps the reply back with the refused items merged in. The reply is of
// the request's kind and version, and nil only with an error or for a Produce with acks=0.
func (x *exchange) relay(request kmsg.Request) (kmsg.Response, error) {
	l := x.row.layouts[request.GetVersion()]()
	if r := x.mapRequest(l.request, reflect.ValueOf(request).Elem()); r != nil {
		return x.refuseAll(r)
	}
	return x.ask(l, request)
}

// ask is the second half of relay, for a request that has been mapped.
func (x *exchange) ask(l *layout, request kmsg.Request) (kmsg.Response, error) {
	if x.tooManyRefused() {
		return nil, event.Fail(event.OverLimit, fmt.Errorf("%s request with more than %d items that are refused", x.row.key.Name(), maxRefused))
	}
	reply := request.ResponseKind()
	if !x.emptied || x.row.alwaysAsks {
		var err error
		if reply, err = x.call(request); reply == nil {
			return nil, err
		}
		if err := x.mapReply(l.reply, reflect.ValueOf(reply).Elem()); err != nil {
			return nil, err
		}
	}
	x.mergeRefused(l.reply, reflect.ValueOf(reply).Elem())
	return reply, nil
}

// relayThen is relay, followed by edit on the reply.
func relayThen[Reply kmsg.Response](x *exchange, request kmsg.Request, edit func(Reply)) (kmsg.Response, error) {
	reply, err := x.relay(request)
	if reply != nil {
		edit(reply.(Reply))
	}
	return reply, err
}

// sift takes out of a request's list the items that judge refuses. The reply will answer for them.
func sift[Item any](x *exchange, list string, items *[]Item, judge func(*Item) *refusal) {
	kept := (*items)[:0]
	for _, item := range *items {
		if x.tooManyRefused() {
			break
		}
		if r := judge(&item); r != nil {
			refuseItem(x, list, item, r)
		} else {
			kept = append(kept, item)
		}
	}
	x.emptied = x.emptied || len(kept) == 0 && len(*items) > 0
	*items = kept
}

// refuseItem has the reply answer for an item that is not in the request any more.
func refuseItem[Item any](x *exchange, list string, item Item, r *refusal) {
	x.setAside(refusedItem{list: list, item: reflect.ValueOf(item), refusal: r})
}

// maxRefused bounds the refused items of one request, each of which costs many times its size.
const maxRefused = 25_000

// tooManyRefused means that the remaining items may be dropped unjudged, because ask will end the connection.
func (x *exchange) tooManyRefused() bool { return len(x.refused) > maxRefused }

func (x *exchange) setAside(item refusedItem) {
	_ = x.conn.Charge(refusalCost) // it fails only on a connection that has ended
	x.refused = append(x.refused, item)
}

func badRequest(h *wire.Header, err error) error {
	reason := event.BadRequest
	if errors.Is(err, wire.ErrTooManyItems) {
		reason = event.OverLimit
	}
	return event.Fail(reason, fmt.Errorf("%s v%d request: %w", kmsg.NameForKey(h.Key), h.Version, err))
}

// BadReply is the failure for a broker's reply that cannot be passed on.
func BadReply(key, version int16, err error) error {
	return event.Fail(event.BadReply, fmt.Errorf("%s v%d reply: %w", kmsg.NameForKey(key), version, err))
}
