// Package api is what the gateway does with each Kafka API.
//
// One table says, for every key, which versions are served and where the names are. Mapping, filtering, refusing an
// item and merging the refusal into the reply are written once, over those places. An API needs a handler of its own
// only for what places cannot say. Produce and Fetch also have a data lane, which passes without allocating whatever
// needs no look-up and breaks no rule, and leaves the rest to their handlers.
package api

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// reach says who may use an API.
type reach uint8

const (
	// everyone is served, with names mapped and replies filtered.
	everyone reach = iota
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
	topicID
	topicName
	groupID
	transactionalID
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

// places gives roles to a message's fields, by their path in kmsg. A field that a version lacks is passed over.
type places map[string]role

// row is the gateway's treatment of one API.
type row struct {
	key kmsg.Key
	// The versions that have been reviewed. Upgrading kmsg does not widen them.
	min, max int16
	reach    reach
	// denial is the error code for those out of reach. Zero is CLUSTER_AUTHORIZATION_FAILED.
	denial int16
	// retry is the error code for a failed look-up, one that clients retry on this API. Zero is REQUEST_TIMED_OUT.
	retry int16

	request, reply places
	// answers names the reply's list for a list of the request, where the two differ.
	answers map[string]string
	// writes means that the topics named are changed, which a read-only alias refuses.
	writes bool
	// indivisible means that a refused item refuses the whole request.
	indivisible bool
	// alwaysAsks means that the broker is asked even if every item is refused.
	alwaysAsks bool

	// serve replaces exchange.relay, which it usually calls.
	serve handler
	// note is for the docs' table.
	note string

	layouts []func() *layout // by version
}

// handler answers a request. It may return a reply and an error, which closes the connection after the reply.
type handler func(*exchange, kmsg.Request) (kmsg.Response, error)

// handle adapts a handler of one request type.
func handle[Request kmsg.Request](serve func(*exchange, Request) (kmsg.Response, error)) handler {
	return func(x *exchange, request kmsg.Request) (kmsg.Response, error) { return serve(x, request.(Request)) }
}

// Table is every API that the gateway knows. It is safe for concurrent use.
type Table struct {
	rows  []*row // by key
	plans planPool
}

// NewTable builds the table.
func NewTable() *Table {
	t := &Table{rows: make([]*row, kmsg.MaxKey+1)}
	for _, family := range [][]row{
		connectionAPIs(), dataAPIs(), metadataAPIs(), topicAPIs(), configAPIs(), classicGroupAPIs(), offsetAPIs(),
		consumerGroupAPIs(), shareGroupAPIs(), streamsGroupAPIs(), transactionAPIs(), operatorAPIs(), hiddenAPIs(),
	} {
		for i := range family {
			r := &family[i]
			for version := range r.max + 1 {
				r.layouts = append(r.layouts, sync.OnceValue(func() *layout { return newLayout(r, version) }))
			}
			t.rows[r.key] = r
		}
	}
	return t
}

// row returns nil for a key that has none.
func (t *Table) row(key int16) *row {
	if key < 0 || int(key) >= len(t.rows) {
		return nil
	}
	return t.rows[key]
}

func (r *row) serves(version int16) bool { return r != nil && r.min <= version && version <= r.max }
