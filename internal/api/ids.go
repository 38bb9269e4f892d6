package api

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/naming"
)

// maxUnknownIDs is the most topic ids that one request can have looked up. A client with more gets a retriable
// error, and by its next try that many are known.
const maxUnknownIDs = 10_000

// resolveIDs looks up, all at once, the topic ids of a message that the gateway has not seen. The client may have
// learnt them through another replica.
func (x *exchange) resolveIDs(n *node, message reflect.Value) {
	if n.hasIDs && !x.ns.config.Topics.Whole() {
		var ids [][16]byte
		n.eachID(message, func(id [16]byte) { ids = append(ids, id) })
		x.resolve(ids)
	}
}

func (x *exchange) resolve(ids [][16]byte) {
	unknown := map[[16]byte]struct{}{}
	for _, id := range ids {
		if _, known := x.ns.cluster.TopicName(id); !known && id != [16]byte{} {
			unknown[id] = struct{}{}
		}
	}
	if len(unknown) == 0 || x.unresolved != nil {
		return
	}
	ids = slices.Collect(maps.Keys(unknown))
	x.unresolved = x.lookup(func(ctx context.Context) error {
		err := x.ns.cluster.ResolveIDs(ctx, ids[:min(len(ids), maxUnknownIDs)])
		if err == nil && len(ids) > maxUnknownIDs {
			err = fmt.Errorf("a request holds %d unknown topic ids; the limit is %d", len(ids), maxUnknownIDs)
		}
		return err
	})
}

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

// topicByID returns a topic by an id that has been resolved. A client cannot tell a foreign id from an unknown one;
// the audit trail can.
func (x *exchange) topicByID(id [16]byte) (*topic, *refusal) {
	if t := x.ns.topicByID(id); t != nil {
		x.last[naming.Topic] = t.namePair
		return t, nil
	}
	if x.unresolved != nil {
		return nil, x.unresolved
	}
	if x.ns.foreign(id) {
		// No name is reported: a namespace's webhook must not learn another's.
		message := fmt.Sprintf("topic id %s is not this namespace's", base64.RawURLEncoding.EncodeToString(id[:]))
		x.report(x.ns, x.row.key, ownRule(ruleTopicID, naming.Topic, message), namePair{})
	}
	return nil, refuse(kerr.UnknownTopicID, "")
}
