package governance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// Orphan is a topic or a group that no namespace owns or has an alias for.
type Orphan struct {
	Cluster  string `json:"cluster"`
	Resource string `json:"resource"` // topic or group
	Physical string `json:"physical"`
}

// Orphans lists the orphans of every cluster. Entries of clusters that are one Kafka cluster count as the first of
// them. Unless visibleOnly is set, it fails if a login may not describe every topic and group.
func Orphans(ctx context.Context, config *snapshot.Snapshot, visibleOnly bool) ([]Orphan, error) {
	orphans, ids := []Orphan{}, clusterIDs{}
	for _, c := range config.Clusters {
		var entries []*snapshot.Cluster
		for _, other := range config.Clusters {
			same, err := ids.same(ctx, c, other)
			if err != nil {
				return nil, err
			}
			if same {
				entries = append(entries, other)
			}
		}
		if entries[0] != c {
			continue
		}
		existing, err := listNames(ctx, config, c, visibleOnly)
		if err != nil {
			return nil, ClusterError(c, err)
		}
		for _, kind := range []naming.Kind{naming.Topic, naming.Group} {
			for _, name := range unclaimed(config, entries, kind, existing[kind]) {
				orphans = append(orphans, Orphan{c.Name, kind.String(), name})
			}
		}
	}
	return orphans, nil
}

// unclaimed returns the names that no namespace on these entries owns or has an alias for.
func unclaimed(config *snapshot.Snapshot, entries []*snapshot.Cluster, kind naming.Kind, names []string) []string {
	aliased := map[string]bool{}
	for _, ns := range config.Namespaces {
		for _, alias := range ns.Mapper(kind).Aliases() {
			aliased[alias.Name] = aliased[alias.Name] || slices.Contains(entries, ns.Cluster)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return aliased[name] || slices.ContainsFunc(entries, func(c *snapshot.Cluster) bool { return config.Owner(c, kind, name) != nil })
	})
}

// listNames returns a cluster's topics and groups, sorted.
func listNames(ctx context.Context, config *snapshot.Snapshot, c *snapshot.Cluster, visibleOnly bool) (map[naming.Kind][]string, error) {
	client, err := cluster.NewClient(c)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	topics, err := cluster.ListTopics(ctx, client)
	if err != nil {
		return nil, err
	}
	groups, err := ListGroups(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("listing groups: %w", err)
	}
	if !visibleOnly {
		err = requireAllVisible(ctx, client)
	}
	return map[naming.Kind][]string{naming.Topic: withoutReserved(config, topics), naming.Group: groups}, err
}

func requireAllVisible(ctx context.Context, client *kgo.Client) error {
	everything := &snapshot.Namespace{Topics: new(naming.Mapper), Groups: new(naming.Mapper)}
	hidden, err := cluster.UndescribableNamespaces(ctx, client, everything)
	if err != nil {
		return err
	}
	if len(hidden) > 0 {
		return errors.New(`the cluster's login needs Describe on the topics ["*"]`)
	}
	return RequireAllGroupsVisible(ctx, client)
}

// RequireAllGroupsVisible fails unless a listing shows every group. The client must have made a request before.
func RequireAllGroupsVisible(ctx context.Context, client *kgo.Client) error {
	return groupKind().requireVisible(ctx, client, &snapshot.Namespace{Groups: new(naming.Mapper)})
}

// withoutReserved removes Kafka's own topics and those of every store.
func withoutReserved(config *snapshot.Snapshot, topics []string) []string {
	rest := new(naming.Mapper).Rest(config.StorePatterns()) // which, even without a store, does not see Kafka's own
	return slices.DeleteFunc(topics, func(name string) bool {
		_, seen := rest.Logical(name)
		return !seen
	})
}
