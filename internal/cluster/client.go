package cluster

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// NewClient returns the gateway's own client for a cluster, with the gateway's own login. It connects on first use.
// The caller closes it.
func NewClient(c *snapshot.Cluster, extra ...kgo.Opt) (*kgo.Client, error) {
	return newClient(c, nil, nil, extra...)
}

// NewClient returns one more client that connects and logs in as Client does. The caller closes it.
func (c *Cluster) NewClient(extra ...kgo.Opt) (*kgo.Client, error) {
	return newClient(c.config, c.login, c.dial, extra...)
}

func newClient(c *snapshot.Cluster, login *brokerauth.Login, dial brokerauth.DialFunc, extra ...kgo.Opt) (*kgo.Client, error) {
	security, err := brokerauth.KgoOptions(c.Upstream, login, dial)
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	// Below v4 Metadata cannot say "do not create", so a look-up would create the topic that it asks about.
	oldest := kversion.V0_8_0()
	oldest.SetMaxKeyVersion(kmsg.Metadata.Int16(), 4)

	options := []kgo.Opt{
		kgo.SeedBrokers(c.Bootstrap...),
		kgo.ClientID("topicwarden"),
		kgo.MinVersions(oldest),
		kgo.DisableClientMetrics(),
	}
	client, err := kgo.NewClient(append(append(options, security...), extra...)...)
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	return client, nil
}
