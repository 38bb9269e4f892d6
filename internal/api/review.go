package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/topicchange"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// This file connects the APIs that change topics to package topicchange, which judges them.

// review returns the request's review, which it starts on first use. Serve ends it.
func (x *exchange) review() *topicchange.Review {
	if x.openReview == nil {
		// A review may hold the namespace's lock until the broker has answered, and that answer comes after the
		// connection's earlier ones, which the client may be slow to read.
		x.conn.AwaitReplies()
		x.openReview = x.ns.changes.Review(x.ctx, reviewed{x}, x.Client.Principal)
	}
	return x.openReview
}

func (x *exchange) endReview() {
	if x.openReview != nil {
		x.openReview.End()
	}
}

// itemJudge is topicchange's judge of one request whose items are topics.
type itemJudge[Item any, Reply kmsg.Response] interface {
	Judge(*Item) *event.Refusal
	Record(Reply)
}

// judgeAndRelay removes the topics that the judge refuses, relays the rest, and has the judge record the reply.
func judgeAndRelay[Item any, Reply kmsg.Response](
	x *exchange, request kmsg.Request, topics *[]Item, judge itemJudge[Item, Reply],
) (kmsg.Response, error) {
	removeRefused(x, "Topics", topics, judge.Judge)
	reply, err := x.relay(request)
	typed, _ := reply.(Reply) // nil if none came
	judge.Record(typed)
	return reply, err
}

// reviewed is an exchange as a topicchange.Exchange.
type reviewed struct{ x *exchange }

func (r reviewed) Topic(logical string) (topicchange.Topic, *event.Refusal) {
	t, refusal := r.x.topic(logical)
	if refusal != nil {
		return topicchange.Topic{}, refusal
	}
	return t.forReview(), nil
}

func (r reviewed) Enforce(v policy.Verdict, t topicchange.Topic, code *kerr.Error) *event.Refusal {
	return r.x.enforce(v, namePair{t.Logical, t.Physical}, code)
}

func (r reviewed) Lookup(ask func(context.Context) error) *event.Refusal { return r.x.lookup(ask) }

func (r reviewed) Decision(kind event.DecisionKind, t topicchange.Topic) event.Decision {
	return r.x.decision(r.x.row.key, kind, naming.Topic, namePair{t.Logical, t.Physical})
}

func (t *topic) forReview() topicchange.Topic {
	return topicchange.Topic{Logical: t.logical, Physical: t.physical, Judged: t.judgedName, ReadOnly: t.readOnly}
}
