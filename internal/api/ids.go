package api

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
)

// maxUnknownIDs is the most topic ids that one request can have looked up. A client with more gets a retriable
// error, and by its next try that many are known.
const maxUnknownIDs = 10_000

// resolveIDs looks up, all at once, the topic ids of a message that the gateway has not seen. The client may have
// learnt them through another replica.
func (x *exchange) resolveIDs(n *node, message reflect.Value) {
	if n.hasIDs && !x.ns.hasEveryTopic() {
		var ids [][16]byte
		n.eachID(message, func(id [16]byte) { ids = append(ids, id) })
		x.lookUpUnknownIDs(ids)
	}
}

// lookUpUnknownIDs asks the cluster for the names of the ids that it has not seen. A failure is kept in
// idLookupFailure.
func (x *exchange) lookUpUnknownIDs(ids [][16]byte) {
	unknown := map[[16]byte]struct{}{}
	for _, id := range ids {
		if _, known := x.ns.cluster.TopicName(id); !known && id != [16]byte{} {
			unknown[id] = struct{}{}
		}
	}
	if len(unknown) == 0 || x.idLookupFailure != nil {
		return
	}
	ids = slices.Collect(maps.Keys(unknown))
	x.idLookupFailure = x.lookup(func(ctx context.Context) error {
		err := x.ns.cluster.ResolveIDs(ctx, ids[:min(len(ids), maxUnknownIDs)])
		if err == nil && len(ids) > maxUnknownIDs {
			err = fmt.Errorf("a request holds %d unknown topic ids; the limit is %d", len(ids), maxUnknownIDs)
		}
		return err
	})
}

// eachID visits every topic id in a structure and below it.
func (n *node) eachID(v reflect.Value, visit func([16]byte)) {
	for _, c := range n.children {
		switch field := reflect.Indirect(v.Field(c.Index)); {
		case c.role == topicID:
			visit(idOf(field))
		case c.node == nil || !c.node.hasIDs || !field.IsValid():
		case field.Kind() == reflect.Slice:
			for _, item := range field.Seq2() {
				c.node.eachID(item, visit)
			}
		default:
			c.node.eachID(field, visit)
		}
	}
}

// topicByID is anyTopicByID for a topic on which the client has what the API needs.
func (x *exchange) topicByID(id [16]byte) (*topic, *event.Refusal) {
	t, r := x.anyTopicByID(id)
	if r == nil {
		r = x.permitName(access.Topic, t.logical)
	}
	if r == nil {
		r = x.refuseUncommitted(t)
	}
	if r == nil {
		r = x.refuseFenced(t.fence, naming.Topic, t.namePair)
	}
	return t, r
}

// anyTopicByID returns a topic by an id that has been resolved. A client cannot tell a foreign id from an unknown one;
// the audit trail can.
func (x *exchange) anyTopicByID(id [16]byte) (*topic, *event.Refusal) {
	if t := x.ns.topicByID(id); t != nil {
		x.lastMapped[naming.Topic] = t.namePair
		return t, nil
	}
	if x.idLookupFailure != nil {
		return nil, x.idLookupFailure
	}
	if x.ns.isForeign(id) {
		// No name is reported: a namespace's webhook must not learn another's.
		message := fmt.Sprintf("topic id %s is not this namespace's", base64.RawURLEncoding.EncodeToString(id[:]))
		x.report(x.ns, x.row.key, namespaceVerdict(event.RuleTopicID, naming.Topic, message), namePair{})
	}
	return nil, event.Refuse(kerr.UnknownTopicID, "")
}
