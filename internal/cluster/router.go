package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// hedgeAfter is how long a broker has to answer a look-up before the next broker is asked too.
	hedgeAfter = 500 * time.Millisecond
	// hedgeListingAfter is the same for a listing of all topics, which takes a healthy broker a while.
	hedgeListingAfter = 2500 * time.Millisecond
	// maxBrokersAsked is how many brokers one look-up goes to by node id.
	maxBrokersAsked = 3
)

// router chooses the broker for each look-up: the one with the lowest node id, unless that has been slow lately.
//
// Brokers learn of a change at different moments. Since every replica of the gateway asks the same broker, a change
// that one replica has seen there is seen by all of them.
type router struct {
	client *kgo.Client

	mu       sync.Mutex
	live     []int32             // as of the last Metadata reply, sorted
	outpaced map[int32]time.Time // when another broker last answered in a node's place
}

func newRouter(client *kgo.Client) *router {
	return &router{client: client, outpaced: map[int32]time.Time{}}
}

// preferred returns the brokers to ask, best first.
func (r *router) preferred() []int32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.outpaced, func(_ int32, at time.Time) bool { return time.Since(at) > avoidFor })
	nodes := slices.Clone(r.live)
	slices.SortStableFunc(nodes, func(a, b int32) int { return r.outpaced[a].Compare(r.outpaced[b]) })
	return nodes[:min(len(nodes), maxBrokersAsked)]
}

// attempt is one try at a look-up. Node is the broker that it asks, or AnyBroker.
type attempt[Reply kmsg.Response] func(ctx context.Context, broker kmsg.Requestor, node int32) (Reply, error)

// ask makes a look-up at the preferred brokers in turn, and last at any broker with franz-go's own retries.
func ask[Reply kmsg.Response](ctx context.Context, r *router, patience time.Duration, try attempt[Reply]) (Reply, error) {
	return hedge(ctx, r, append(r.preferred(), AnyBroker), patience, try)
}

// hedge tries the first node, and starts on the next whenever a try fails or has taken longer than patience. The first
// good answer counts. Tries run at the same time, so each must build its own request.
func hedge[Reply kmsg.Response](ctx context.Context, r *router, nodes []int32, patience time.Duration, try attempt[Reply]) (Reply, error) {
	type result struct {
		index int
		reply Reply
		err   error
	}
	results := make(chan result, len(nodes))
	run := func(index int) {
		// Cancelling a request closes its connection, which other namespaces' look-ups share. So a try outlives its
		// caller, until the caller's deadline.
		detached := context.WithoutCancel(ctx)
		if deadline, has := ctx.Deadline(); has {
			var cancel context.CancelFunc
			detached, cancel = context.WithDeadline(detached, deadline)
			defer cancel()
		}
		var broker kmsg.Requestor = r.client
		if nodes[index] != AnyBroker {
			broker = r.client.Broker(int(nodes[index]))
		}
		reply, err := try(detached, broker, nodes[index])
		results <- result{index, reply, err}
	}

	var none Reply
	for started, failed := 0, 0; ctx.Err() == nil; {
		// With one broker, a second try would only queue behind the first.
		if started < len(nodes) && (started == failed || r.hasSeveralBrokers()) {
			go run(started)
			started++
		}
		select {
		case <-ctx.Done():
		case <-time.After(patience):
		case got := <-results:
			if got.err == nil {
				r.markOutpaced(nodes[:got.index])
				return got.reply, nil
			}
			failed++
			if failed == len(nodes) {
				return none, got.err
			}
		}
	}
	return none, ctx.Err()
}

func (r *router) hasSeveralBrokers() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.live) > 1
}

func (r *router) markOutpaced(nodes []int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, node := range nodes {
		r.outpaced[node] = time.Now()
	}
}

// metadata asks about some topics, or about all of them for nil. It never creates one.
func (r *router) metadata(ctx context.Context, topics []kmsg.MetadataRequestTopic) (*kmsg.MetadataResponse, error) {
	patience := hedgeAfter
	if topics == nil {
		patience = hedgeListingAfter
	}
	return ask(ctx, r, patience, r.metadataAttempt(topics))
}

// refresh is metadata from whichever broker franz-go picks, since only from those replies does franz-go learn where the
// brokers are. It picks another one for each try.
func (r *router) refresh(ctx context.Context, topics []kmsg.MetadataRequestTopic) (*kmsg.MetadataResponse, error) {
	return hedge(ctx, r, slices.Repeat([]int32{AnyBroker}, maxBrokersAsked), hedgeAfter, r.metadataAttempt(topics))
}

func (r *router) metadataAttempt(topics []kmsg.MetadataRequestTopic) attempt[*kmsg.MetadataResponse] {
	return func(ctx context.Context, broker kmsg.Requestor, _ int32) (*kmsg.MetadataResponse, error) {
		reply, err := (&kmsg.MetadataRequest{Topics: topics}).RequestWith(ctx, broker)
		if err == nil {
			err = kerr.ErrorForCode(reply.ErrorCode)
		}
		if err != nil {
			return nil, fmt.Errorf("reading metadata: %w", err)
		}
		if len(reply.Brokers) > 0 {
			r.setLive(reply.Brokers)
		}
		return reply, nil
	}
}

func (r *router) setLive(brokers []kmsg.MetadataResponseBroker) {
	live := make([]int32, len(brokers))
	for i, b := range brokers {
		live[i] = b.NodeID
	}
	slices.Sort(live)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live = live
}
