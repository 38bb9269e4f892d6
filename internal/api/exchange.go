package api

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/topicchange"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// exchange is one request on the control lane, from its decoding to its reply.
type exchange struct {
	*Session
	ctx     context.Context
	ns      *Namespace
	row     *row
	version int16 // the client's
	size    int   // of the request's frame
	// decodeAgain decodes the request again, as the client sent it.
	decodeAgain func() (kmsg.Request, error)
	// call asks the broker.
	call func(kmsg.Request) (kmsg.Response, error)

	openReview *topicchange.Review // nil until review is called

	rights      *access.Rights   // nil allows everything
	denied      map[attempt]bool // what has been reported
	topicHidden bool             // the reply's current item lost a topic for lack of permission

	permitted []attempt       // see recordUses
	ruledOut  map[string]bool // the logical names that a rule has refused

	clientReported   bool // see refuseClient
	readsUncommitted bool // it is a Fetch whose topics rules on isolation judge

	coordinatorType int8           // of a FindCoordinator
	refused         []refusedItem  // to be merged into the next reply
	nothingLeft     bool           // every item of one of the request's lists was refused
	idLookupFailure *event.Refusal // for topic ids that a failed look-up left unknown
	// lastMapped is the latest name of each naming.Kind that was mapped, which an error text beside it may quote.
	lastMapped [3]namePair
}

type namePair struct{ logical, physical string }

// relay maps a request, asks the broker, and maps the reply back with the refused items merged in. The reply is of
// the request's kind and version, and nil only with an error or for a Produce with acks=0.
func (x *exchange) relay(request kmsg.Request) (kmsg.Response, error) {
	l := x.row.layouts[request.GetVersion()]()
	if r := x.mapRequest(l.request, reflect.ValueOf(request).Elem()); r != nil {
		return x.refuseAll(r)
	}
	return x.forward(l, request)
}

// forward is the second half of relay, for a request that has been mapped.
func (x *exchange) forward(l *layout, request kmsg.Request) (kmsg.Response, error) {
	if x.tooManyRefused() {
		return nil, event.Fail(event.OverLimit, fmt.Errorf("%s request with more than %d items that are refused", x.row.key.Name(), maxRefused))
	}
	reply := request.ResponseKind()
	if !x.nothingLeft || x.row.alwaysForwards {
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

// removeRefused takes out of a request's list the items that judge refuses. The reply will hold their refusals.
func removeRefused[Item any](x *exchange, list string, items *[]Item, judge func(*Item) *event.Refusal) {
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
	x.nothingLeft = x.nothingLeft || len(kept) == 0 && len(*items) > 0
	*items = kept
}

// refuseItem arranges for the reply to refuse an item that the caller has removed from the request.
func refuseItem[Item any](x *exchange, list string, item Item, r *event.Refusal) {
	x.addRefused(refusedItem{list: list, item: reflect.ValueOf(item), Refusal: r})
}

// maxRefused bounds the refused items of one request, each of which costs many times its size.
const maxRefused = 25_000

// tooManyRefused means that the remaining items may be dropped unjudged, because forward will end the connection.
func (x *exchange) tooManyRefused() bool { return len(x.refused) > maxRefused }

// addRefused keeps an item for mergeRefused, and charges its memory.
func (x *exchange) addRefused(item refusedItem) {
	_ = x.conn.Charge(refusalCost) // it fails only on a connection that has ended
	x.refused = append(x.refused, item)
}

// badRequest is the failure for a request that cannot be decoded.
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
