// Package event is what the gateway tells its observers, and what they may ask of it.
package event

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Observer is told what a gateway does. Its methods run on connections' goroutines, so they must not block.
type Observer interface {
	// Attach is called once, before any other method.
	Attach(Gateway)
	// Reloaded reports a reload. With an error, the earlier configuration is still live.
	Reloaded(err error)
	// Accepted reports a new connection. Closed follows exactly once.
	Accepted(listener string)
	Closed(Close)
	Decided(Decision)
	// Traffic returns the meter of a namespace. The name is empty for connections that have none yet.
	Traffic(namespace string) Traffic
}

// Traffic meters one namespace. Request and Throttled run on the data lane and must not allocate once an API has
// been seen.
type Traffic interface {
	Request(Request)
	// Throttled reports a pause that a rate quota imposed on Produce or Fetch.
	Throttled(key int16, pause time.Duration)
	// Topic returns the meter of a topic, by logical name. The caller keeps it. It is only asked for topics that
	// exist, with their partition count at the time.
	Topic(name string, partitions int32) TopicMeter
}

// TopicMeter meters the writes to one topic. Wrote runs on the data lane and must not allocate once a partition has
// been seen. The partition comes unchecked from the client, so it can be any number.
type TopicMeter interface {
	Wrote(partition int32, records, bytes int)
}

// Request is one finished request.
type Request struct {
	Key      int16
	In, Out  int           // bytes from and to the client
	Gateway  time.Duration // spent mapping and judging, look-ups included
	Upstream time.Duration // spent waiting for the broker; zero for a local answer
}

// Gateway is a read-only view of a running server.
type Gateway interface {
	// Snapshot is the live configuration.
	Snapshot() *snapshot.Snapshot
	// Ready is nil when clients can be served, and otherwise says why not.
	Ready() error
	Status() Status
	// Client is the gateway's own client of a cluster, or nil. The server closes it.
	Client(cluster string) *kgo.Client
	// Activity is a namespace's activity: that of all replicas with a store, and else this one's. If the store has not
	// been read by the time that ctx ends, it returns this replica's with the error.
	Activity(ctx context.Context, namespace string) (activity.Summary, error)
	// ACLs are the stored ones that are in force in a namespace.
	ACLs(ctx context.Context, namespace string) (*access.ACLs, error)
	// TopicID is the id that a namespace's topic was last seen with, or zero. It asks no broker.
	TopicID(namespace, logical string) [16]byte
}

// ErrNoActivity is Gateway.Activity's error where none is kept.
var ErrNoActivity = errors.New("activity is not kept; set admin.activity, or give the cluster a store")

// Status is a server's state at one moment.
type Status struct {
	Clusters    []ClusterStatus
	Connections map[string]int // open connections by namespace; "" counts those that have none yet
	BufferBytes int            // in use, of limits.buffer_memory

	DroppedLogLines uint64
	// ConnectionLimit is limits.connections, or as many as the limit on open files allows.
	ConnectionLimit int
	Certificates    map[string]keyfile.Validity // by the address of their listener
}

// ClusterStatus is the health of one upstream cluster.
type ClusterStatus struct {
	Name            string
	Up              bool // the last refresh of the brokers worked
	Brokers         int
	UnmappedBrokers int // outside some listener's broker_ports
	HasStore        bool
	StoreUp         bool // its ACL topic is being followed, and every record can be read
	FailedLookups   uint64
	FailedDials     uint64
}
