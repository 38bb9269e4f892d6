package topicchange

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/policy"
)

// visibleTimeout is how long a reply is held back for a broker that lags. A healthy one takes milliseconds.
const visibleTimeout = time.Second

// note records a change that the controller has accepted. If later changes are judged by it, End waits for it too.
func (r *Review) note(t Topic, n *note) {
	n.name = t.Physical
	r.ns.ledger.add(n)
	// A reassignment takes as long as copying the topic does.
	reassigned := n.kind == noteChanged && n.after.ReplicationFactor != n.before.ReplicationFactor
	if !reassigned && (r.tracksState(t.Judged) || r.judge.HasQuota()) {
		r.unseen = append(r.unseen, n)
	}
}

// awaitVisible waits until the broker that look-ups go to shows the request's changes. The client's next request may
// reach another replica of the gateway, which has no note of them.
func (r *Review) awaitVisible() {
	if len(r.unseen) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), cluster.LookupTimeout) // the client may hang up first
	defer cancel()
	deadline := time.Now().Add(visibleTimeout)
	for pause := 2 * time.Millisecond; ; pause *= 2 {
		states, err := r.readUnseen(ctx)
		if err != nil {
			return // the notes stay, as for a broker that lags
		}
		shown := map[*note]bool{}
		for _, n := range r.unseen {
			shown[n] = n.shownBy(states)
		}
		r.ns.ledger.remove(func(n *note) bool { return shown[n] })
		r.unseen = slices.DeleteFunc(r.unseen, func(n *note) bool { return shown[n] })
		if len(r.unseen) == 0 || time.Now().After(deadline) {
			return
		}
		time.Sleep(min(pause, 100*time.Millisecond))
	}
}

// readUnseen asks about the topics that End waits for. It reads their configs only if the request changed some.
func (r *Review) readUnseen(ctx context.Context) (map[string]policy.Topic, error) {
	var names []string
	needsConfigs := false
	for _, n := range r.unseen {
		names = append(names, n.name)
		needsConfigs = needsConfigs || n.kind == noteChanged && !maps.Equal(n.before.Configs, n.after.Configs)
	}
	if needsConfigs {
		return r.ns.cluster.Topics(ctx, names)
	}
	counts, err := r.ns.cluster.Existing(ctx, names)
	states := make(map[string]policy.Topic, len(counts))
	for name, partitions := range counts {
		states[name] = policy.Topic{Partitions: partitions}
	}
	return states, err
}
