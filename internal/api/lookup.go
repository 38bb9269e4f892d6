package api

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
)

// maxLookups is how many look-ups one namespace has under way, so that it cannot crowd out the others.
const maxLookups = 8

// lookup runs ask, which uses the gateway's own client, and returns the retriable refusal if it fails.
func (x *exchange) lookup(ask func(context.Context) error) *event.Refusal {
	if err := x.ns.lookup(x.ctx, cluster.LookupTimeout, ask); err != nil {
		return x.lookupFailed(err)
	}
	return nil
}

// lookup runs ask as one of the namespace's look-ups. The timeout includes the wait for its turn.
func (ns *Namespace) lookup(ctx context.Context, timeout time.Duration, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case ns.lookupSlots <- struct{}{}:
		defer func() { <-ns.lookupSlots }()
	case <-ctx.Done():
		return ns.cluster.LookupFailed(errors.New("the namespace has too many look-ups under way"))
	}
	return ask(ctx)
}

// lookupFailed logs a failed look-up and returns the retriable answer to it. The cause stays in the log, since it
// may hold a broker's address.
func (x *exchange) lookupFailed(err error) *event.Refusal {
	x.conn.LookupFailed(err)
	return &event.Refusal{
		Code:         cmp.Or(x.row.retryCode, kerr.RequestTimedOut.Code),
		Message:      "the gateway could not ask the cluster for what it needs to judge this; try again",
		WholeRequest: x.row.key != kmsg.Metadata, // a Metadata reply must list the brokers even so
	}
}
