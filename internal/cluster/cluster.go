// Package cluster is what the gateway knows of an upstream cluster: its brokers, topic ids, partition counts and
// configs. It learns from the replies that pass, and asks with its own client for what they have not told it.
package cluster

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/coalesce"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const (
	// LookupTimeout bounds one look-up, retries included.
	LookupTimeout = 5 * time.Second

	refreshEvery = 10 * time.Second
	// refreshGap is the least time between refreshes, and the time between tries while the cluster is down.
	refreshGap = 250 * time.Millisecond
)

var errNotRefreshed = errors.New("its brokers are not known yet")

// Cluster is the cached state of one upstream cluster, and the client that refreshes it. It is safe for concurrent use.
type Cluster struct {
	config  *snapshot.Cluster
	login   *brokerauth.Login
	dial    brokerauth.DialFunc
	client  *kgo.Client
	router  *router
	log     zerolog.Logger
	changed func()
	wake    chan struct{}
	// countsWarning is log, limited to one line in ten minutes.
	countsWarning zerolog.Logger

	brokers  brokers
	topics   topics
	defaults cached[Defaults]
	probed   cached[Defaults]
	listings coalesce.Group[map[string]int32]

	failedLookups, failedDials atomic.Uint64

	sawOtherID atomic.Bool // since the bootstrap addresses were last checked
	successor  atomic.Pointer[kmsg.MetadataResponse]

	mu  sync.Mutex
	id  string
	err error // of the last refresh
}

// New makes no connection: Run does, with dial, or over TCP if that is nil. Changed is called from Run after each
// refresh that worked, and when there is a Successor. Login is as for [brokerauth.KgoOptions].
func New(config *snapshot.Cluster, login *brokerauth.Login, dial brokerauth.DialFunc, log zerolog.Logger, changed func()) (*Cluster, error) {
	client, err := newClient(config, login, dial)
	if err != nil {
		return nil, err
	}
	log = log.With().Str("cluster", config.Name).Logger()
	return &Cluster{
		config: config, login: login, dial: dial, client: client, router: newRouter(client), changed: changed, wake: make(chan struct{}, 1), err: errNotRefreshed,
		log: log, countsWarning: log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Minute}),
		brokers: brokers{addresses: map[int32]string{}, absent: map[int32]time.Time{}, failed: map[string]time.Time{}},
		topics:  topics{names: map[[16]byte]string{}, partitions: map[string]*partitionHistory{}, wanted: map[string]struct{}{}},
	}, nil
}

// Inherit starts c, which must not be in use yet, with what is known of the same cluster under earlier settings.
func (c *Cluster) Inherit(earlier *Cluster) {
	c.id, _ = earlier.Health()
	c.topics.inherit(&earlier.topics)
	c.brokers.inherit(&earlier.brokers)
}

// Config is the settings that the cluster was made from.
func (c *Cluster) Config() *snapshot.Cluster { return c.config }

// Client is the gateway's own client.
func (c *Cluster) Client() *kgo.Client { return c.client }

// Close ends the gateway's own client.
func (c *Cluster) Close() { c.client.Close() }

// Health returns the cluster's id, which is empty until a refresh has worked, and the last refresh's error.
func (c *Cluster) Health() (id string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.id, c.err
}

// Failures counts the look-ups and the dials that have failed.
func (c *Cluster) Failures() (lookups, dials uint64) {
	return c.failedLookups.Load(), c.failedDials.Load()
}

// Run keeps the brokers and the partition counts that are in use fresh, until ctx ends.
func (c *Cluster) Run(ctx context.Context) {
	for checked := time.Now(); ; {
		sawOtherID := c.sawOtherID.Swap(false)
		if sawOtherID || time.Since(checked) >= checkBootstrapEvery {
			c.checkBootstrap(ctx)
			checked = time.Now()
		}
		err := c.refresh(ctx)
		sleep(ctx, refreshGap, nil)
		if err == nil {
			sleep(ctx, refreshEvery, c.wake)
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// sleep waits until d has passed, ctx ends or wake receives.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-wake:
	}
}

// refreshSoon has Run refresh without waiting for refreshEvery.
func (c *Cluster) refreshSoon() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// refresh asks for the brokers and for the topics in use, and records whether the cluster answered.
func (c *Cluster) refresh(parent context.Context) error {
	ctx, cancel := context.WithTimeout(parent, LookupTimeout)
	defer cancel()
	reply, err := c.learn(c.router.refresh(ctx, metadataTopics(c.topics.prepareRefresh(time.Now()))))
	if parent.Err() != nil {
		return parent.Err()
	}

	c.mu.Lock()
	before := c.err
	c.err = err
	if err == nil {
		c.id = "unknown" // brokers before 0.10.1 have none
		if reply.ClusterID != nil {
			c.id = *reply.ClusterID
		}
	}
	c.mu.Unlock()

	switch {
	case err == nil && before != nil:
		c.log.Info().Int("brokers", len(reply.Brokers)).Msg("cluster is up")
	case err != nil && (before == nil || errors.Is(before, errNotRefreshed)):
		c.log.Warn().Err(err).Strs("bootstrap", c.config.Bootstrap).Msg("cluster is not reachable; still trying")
	}
	if err == nil {
		c.changed()
	}
	return err
}

// learn records the brokers and the topics of a reply to the gateway's own Metadata request, and passes the reply on.
func (c *Cluster) learn(reply *kmsg.MetadataResponse, err error) (*kmsg.MetadataResponse, error) {
	if err != nil {
		return nil, err
	}
	if len(reply.Brokers) == 0 {
		return nil, errors.New("the broker knows of no brokers yet")
	}
	if err := c.CheckID(idOf(reply)); err != nil {
		return nil, err
	}
	c.brokers.replace(reply.Brokers)
	for _, t := range reply.Topics {
		if t.ErrorCode == 0 && t.Topic != nil {
			c.LearnTopic(*t.Topic, t.TopicID, len(t.Partitions))
		}
	}
	return reply, nil
}

// metadataTopics makes the topic list of a Metadata request. It is never nil, which would ask for every topic.
func metadataTopics(names []string) []kmsg.MetadataRequestTopic {
	topics := make([]kmsg.MetadataRequestTopic, len(names))
	for i := range names {
		topics[i].Topic = &names[i]
	}
	return topics
}
