// Package api is what the gateway does with each Kafka API.
//
// One table says, for every key, which versions are served and where the names are. Mapping, filtering, refusing an
// item and merging the refusal into the reply are written once, in an engine that walks those fields. An API needs a
// handler of its own only for what its row cannot say. Produce and Fetch also have a data lane, which passes without allocating whatever
// needs no look-up and breaks no rule, and leaves the rest to their handlers.
package api

import (
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/wire"
)

// audience says who may use an API.
type audience uint8

const (
	// everyone is served, with names mapped and replies filtered.
	everyone audience = iota
	// operators are namespaces that see the whole cluster. Others are refused.
	operators
	// nobody is served, and the API is not advertised.
	nobody
)

// role says what a field holds.
type role uint8

const (
	// harmless holds nothing of another namespace, no physical name and no broker's address.
	harmless role = iota + 1
	// besideName is a topic id in a reply's entry that is kept or dropped by its name.
	besideName
	// byHandler is mapped or filtered by the row's handler.
	byHandler
	// The next four are in the order in which Kafka checks permissions, which decides a request's error.
	transactionalID
	groupID
	topicID
	topicName
	// coordinatorKey is a group or transactional id, as the request's CoordinatorType says.
	coordinatorKey
	// resourceName is a topic, a group or something of the cluster's, as the type beside it says.
	resourceName
	topicRegex
	// brokerHost has NodeID and Port beside it.
	brokerHost
	// errorText may quote physical names. Every field called ErrorMessage has this role without being listed.
	errorText
)

// fieldRoles gives roles to a message's fields, by their path in kmsg. A field need not be on the wire at every version.
type fieldRoles map[string]role

// row is the gateway's treatment of one API.
type row struct {
	key kmsg.Key
	// The versions that have been reviewed. Upgrading kmsg does not widen them.
	min, max int16
	audience audience
	// deniedCode is the error code for those outside the audience. Zero is CLUSTER_AUTHORIZATION_FAILED.
	deniedCode int16
	// retryCode is the error code for a failed look-up, one that clients retry on this API. Zero is REQUEST_TIMED_OUT.
	retryCode int16

	request, reply fieldRoles
	needs          needs
	// replyLists names the reply's list for a list of the request, where the two differ.
	replyLists map[string]string
	// writes means that the topics named are changed, which a read-only alias refuses.
	writes bool
	// allOrNothing means that a refused item refuses the whole request.
	allOrNothing bool
	// alwaysForwards means that the broker is asked even if every item is refused.
	alwaysForwards bool

	// serve replaces exchange.relay, which it usually calls.
	serve handler
	// underAccess, if set, serves a namespace that has access settings, whatever the audience.
	underAccess handler
	// inPlace, if set, lets this API's frequent requests bypass the engine. The API must not write or be a listing.
	inPlace *inPlace
	// note is for the docs' table.
	note string

	layouts []func() *layout // by version
	// unknownPath is set if request or reply names a field that kmsg does not have. Such an API is not served.
	unknownPath error
}

// handler answers a request. It may return a reply and an error, which closes the connection after the reply.
type handler func(*exchange, kmsg.Request) (kmsg.Response, error)

// handle adapts a handler of one request type.
func handle[Request kmsg.Request](serve func(*exchange, Request) (kmsg.Response, error)) handler {
	return func(x *exchange, request kmsg.Request) (kmsg.Response, error) { return serve(x, request.(Request)) }
}

// Table is every API that the gateway knows. It is safe for concurrent use.
type Table struct {
	rows     []*row // by key
	pendings pendingPool
	editors  wire.FreeList[Editor]
}

// NewTable builds the table.
func NewTable() *Table {
	t := &Table{rows: make([]*row, kmsg.MaxKey+1)}
	for _, family := range [][]row{
		connectionAPIs(), dataAPIs(), metadataAPIs(), topicAPIs(), configAPIs(), classicGroupAPIs(), offsetAPIs(),
		consumerGroupAPIs(), shareGroupAPIs(), streamsGroupAPIs(), transactionAPIs(), aclAPIs(), operatorAPIs(), hiddenAPIs(),
	} {
		for i := range family {
			t.add(&family[i])
		}
	}
	return t
}

// add puts a row in the table. Its layouts are built on first use, since most versions are never asked for.
func (t *Table) add(r *row) {
	r.unknownPath = errors.Join(r.request.checkPaths(r.key.Request()), r.reply.checkPaths(r.key.Response()))
	r.layouts = nil
	for version := range r.max + 1 {
		r.layouts = append(r.layouts, sync.OnceValue(func() *layout { return newLayout(r, version) }))
	}
	t.rows[r.key] = r
}

// row returns nil for a key that has none.
func (t *Table) row(key int16) *row {
	if key < 0 || int(key) >= len(t.rows) {
		return nil
	}
	return t.rows[key]
}

func (r *row) serves(version int16) bool { return r != nil && r.min <= version && version <= r.max }
