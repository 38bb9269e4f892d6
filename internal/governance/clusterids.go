package governance

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// clusterIDs remembers the ids of the entries of clusters that it has asked.
type clusterIDs map[*snapshot.Cluster]string

// same reports whether two entries are one Kafka cluster.
func (ids clusterIDs) same(ctx context.Context, a, b *snapshot.Cluster) (bool, error) {
	if a == b {
		return true, nil
	}
	for _, c := range []*snapshot.Cluster{a, b} {
		if err := ids.learn(ctx, c); err != nil {
			return false, ClusterError(c, err)
		}
	}
	return ids[a] == ids[b], nil
}

func (ids clusterIDs) learn(ctx context.Context, c *snapshot.Cluster) error {
	if _, known := ids[c]; known {
		return nil
	}
	client, err := cluster.NewClient(c)
	if err != nil {
		return err
	}
	defer client.Close()
	reply, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, client)
	if err != nil {
		return err
	}
	ids[c] = *cmp.Or(reply.ClusterID, new(""))
	return nil
}
