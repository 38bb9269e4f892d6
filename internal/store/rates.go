package store

import (
	"context"
	"encoding/json"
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
	// demandLife is in how many exchanges a replica's demand counts. After that it has none, or is gone. They are counted,
	// and not seconds, so that an outage of the store does not make every replica take the others for gone.
	demandLife = 2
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
	age        int               // the exchanges in a row that it has counted in
}

// Rates is every replica's present demand on a cluster.
type Rates struct {
	topic *topic

	mu        sync.Mutex
	byReplica map[string]*demands
}

func newRates(c *cluster.Cluster, log zerolog.Logger) (r *Rates, err error) {
	r = &Rates{byReplica: map[string]*demands{}}
	r.topic, err = newTopic(topicSpec{name: c.Config().Store + ".rates", onDemand: true, fromEnd: true, configs: map[string]string{
		"cleanup.policy": "delete", "unclean.leader.election.enable": "false", "retention.ms": "600000", "segment.ms": "600000",
	}}, r, c, log)
	return r, err
}

// Exchange publishes a replica's demands, by namespace, and returns those of the others. It is called every DemandEvery.
func (r *Rates) Exchange(ctx context.Context, replica string, own map[string]Demand) (others []map[string]Demand, err error) {
	err = r.writeAndRead(ctx, replica, own)
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, d := range r.byReplica {
		switch {
		case err != nil:
			d.age = -1 // the others may take longer to find the store again
		case name == replica || d.age >= demandLife:
			delete(r.byReplica, name)
		default:
			d.age++
			others = append(others, d.Namespaces)
		}
	}
	return others, err
}

// writeAndRead fails unless the topic has been read to its end, since otherwise silence does not mean that the others
// have no demand. A replica without demand writes nothing.
func (r *Rates) writeAndRead(ctx context.Context, replica string, own map[string]Demand) error {
	r.topic.demand()
	if err := r.topic.health(); err != nil {
		return err
	}
	if len(own) == 0 {
		return r.topic.catchUp(ctx)
	}
	value, _ := json.Marshal(demands{Version: ratesVersion, Namespaces: own}) // it holds nothing that JSON lacks
	return r.topic.write(ctx, []*kgo.Record{{Key: []byte(replica), Value: value}})
}

func (r *Rates) restart() {}
func (r *Rates) publish() {}

func (r *Rates) add(record *kgo.Record) {
	var d demands
	if json.Unmarshal(record.Value, &d) != nil || d.Version != ratesVersion {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byReplica[string(record.Key)] = &d
}
