package store

import (
	"context"
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/cluster"
)

const (
	ratesVersion = 1
	// DemandEvery is how often a replica publishes its demand, while it has any.
	DemandEvery = time.Second
	// demandTTL is how long a replica's demand counts. After that it has none, or is gone.
	demandTTL = 5 * DemandEvery / 2
)

// Demand is the bytes a second that one replica's clients want of a namespace's rates.
type Demand struct {
	Produce int64 `json:"produce,omitempty"`
	Fetch   int64 `json:"fetch,omitempty"`
}

// demands is the value of a record, whose key is the replica.
type demands struct {
	Version    int               `json:"version"`
	Namespaces map[string]Demand `json:"namespaces"`
	received   time.Time         // by this replica's clock, so that clocks need not agree
}

// Rates is every replica's present demand on a cluster.
type Rates struct {
	topic *topic

	mu        sync.Mutex
	byReplica map[string]demands
}

func newRates(c *cluster.Cluster, log zerolog.Logger) (r *Rates, err error) {
	r = &Rates{byReplica: map[string]demands{}}
	r.topic, err = newTopic(topicSpec{name: c.Config().Store + ".rates", onDemand: true, fromEnd: true, configs: map[string]string{
		"cleanup.policy": "delete", "unclean.leader.election.enable": "false", "retention.ms": "600000", "segment.ms": "600000",
	}}, r, c, log)
	return r, err
}

// Exchange publishes a replica's demands, by namespace, and returns those of the others. It fails unless this replica
// reads its own record back, since otherwise silence does not mean that the others have no demand.
func (r *Rates) Exchange(ctx context.Context, replica string, own map[string]Demand) (others []map[string]Demand, err error) {
	r.topic.demand()
	if err := r.topic.health(); err != nil {
		return nil, err
	}
	if len(own) > 0 {
		value, _ := json.Marshal(demands{Version: ratesVersion, Namespaces: own}) // it holds nothing that JSON lacks
		if err := r.topic.write(ctx, []*kgo.Record{{Key: []byte(replica), Value: value}}); err != nil {
			return nil, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.byReplica, func(_ string, d demands) bool { return time.Since(d.received) > demandTTL })
	for name, d := range r.byReplica {
		if name != replica {
			others = append(others, d.Namespaces)
		}
	}
	return others, nil
}

func (r *Rates) restart() {}
func (r *Rates) publish() {}

func (r *Rates) add(record *kgo.Record) {
	d := demands{received: time.Now()}
	if json.Unmarshal(record.Value, &d) != nil || d.Version != ratesVersion {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byReplica[string(record.Key)] = d
}
