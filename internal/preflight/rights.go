package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// namesPerProbe keeps each request small in a config with thousands of namespaces.
const namesPerProbe = 200

// topicSet holds the physical names to ask about, each with the topics that it stands for.
type topicSet map[string]string

func (s topicSet) addPattern(ns *snapshot.Namespace) {
	p := ns.Topics.Pattern()
	s[p.Prefix+cluster.ProbeName+p.Suffix] = p.Prefix + "*" + p.Suffix
}

// right is an operation that the cluster's login needs on some topics.
type right struct {
	operation string
	topics    topicSet
	probe     probe
	purpose   string
	ifDenied  Level
}

// checkRights tries each right that the gateway's own look-ups and its store use under this config.
func (c *checker) checkRights(ctx context.Context, brokers int) {
	client, err := cluster.NewClient(c.cluster, byName())
	if err != nil {
		c.add(Failed, err.Error(), "correct the cluster's tls and sasl")
		return
	}
	defer client.Close()
	p := prober{client: client, replicas: int16(min(brokers, 3))}

	plain, judged, governed, created := topicSet{}, topicSet{}, topicSet{}, topicSet{}
	var needsDefaults *snapshot.Namespace
	for _, ns := range c.namespaces {
		if len(ns.Rules.Policies) == 0 && !ns.Judge.HasQuota() {
			maps.Copy(plain, cluster.Probes(ns.Topics))
			continue
		}
		needsDefaults = ns
		maps.Copy(judged, cluster.Probes(ns.Topics))
		governed.addPattern(ns)
		if ns.JudgesConfigs || ns.Judge.Limits().Partitions > 0 || ns.Judge.NeedsState(cluster.ProbeName) {
			created.addPattern(ns)
		}
	}
	// A sidecar's login often has rights on just the topics that its application uses, and those are enough.
	c.checkRight(ctx, right{"Describe", plain, p.describe, "to look up topic ids; a right on each topic that clients use will do", Warning})
	c.checkRight(ctx, right{"Describe", judged, p.describe, "to look up topics for rules and quotas", Failed})
	c.checkRight(ctx, right{"DescribeConfigs", governed, p.describeConfigs, "to judge changes to topics", Failed})
	c.checkRight(ctx, right{"Create", created, p.create, "to learn a new topic's defaults from a validate-only request", Warning})
	if needsDefaults != nil {
		c.checkDefaults(ctx, p, needsDefaults)
	}
	if c.cluster.Store != "" {
		c.checkStore(ctx, p)
	}
}

func (c *checker) checkStore(ctx context.Context, p prober) {
	topics := topicSet{}
	for _, kind := range []string{"acls", "activity", "rates"} {
		topics[c.cluster.Store+"."+kind] = c.cluster.Store + ".*"
	}
	const purpose = "for the store"
	codes := c.checkRight(ctx, right{"Describe", topics, p.describe, purpose, Failed})
	missing := maps.Clone(topics) // topics that an administrator has made need no Create
	for name, code := range codes {
		if code == 0 {
			delete(missing, name)
		}
	}
	c.checkRight(ctx, right{"Create", missing, p.create, purpose, Failed})
	c.checkRight(ctx, right{"DescribeConfigs", topics, p.describeConfigs, purpose, Failed})
	c.checkRight(ctx, right{"Read", topics, p.read, purpose, Failed})
	c.checkRight(ctx, right{"Write", topics, p.write, purpose, Failed})
}

// checkRight reports on one right, unless no topic needs it. It returns the error code for each name.
func (c *checker) checkRight(ctx context.Context, r right) map[string]int16 {
	codes := map[string]int16{}
	for names := range slices.Chunk(slices.Sorted(maps.Keys(r.topics)), namesPerProbe) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		some, err := r.probe(ctx, names)
		cancel()
		if err == nil && len(some) != len(names) {
			err = errors.New("the broker's answer leaves topics out")
		}
		if err != nil {
			c.add(r.ifDenied, fmt.Sprintf("%s on the topics %s could not be tried: %v", r.operation, r.topics, err), tryAgain)
			return nil
		}
		maps.Copy(codes, some)
	}
	denied := maps.Clone(r.topics)
	maps.DeleteFunc(denied, func(name, _ string) bool {
		return codes[name] != kerr.TopicAuthorizationFailed.Code && codes[name] != kerr.ClusterAuthorizationFailed.Code
	})
	switch {
	case len(denied) > 0:
		c.add(r.ifDenied, fmt.Sprintf("the login lacks %s on the topics %s", r.operation, denied),
			fmt.Sprintf("allow it %s there, %s", r.operation, r.purpose))
	case len(r.topics) > 0:
		c.add(Passed, fmt.Sprintf("the login has %s on the topics %s", r.operation, r.topics), "")
	}
	return codes
}

const tryAgain = "mend the failures above, or see the broker's log"

// String lists the first few of the topics.
func (s topicSet) String() string {
	const most = 8
	all := slices.Compact(slices.Sorted(maps.Values(s)))
	if len(all) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:most], ", "), len(all)-most)
	}
	return strings.Join(all, ", ")
}

// checkDefaults reads the defaults of new topics as the gateway will for this namespace.
func (c *checker) checkDefaults(ctx context.Context, p prober, ns *snapshot.Namespace) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defaults, err := cluster.ReadDefaults(ctx, p.client, ns.Topics.Pattern())
	switch {
	case errors.Is(err, kerr.ClusterAuthorizationFailed):
		c.add(Failed, "the login lacks DescribeConfigs on the cluster", "allow it that, to read the defaults that new topics are judged with")
	case err != nil && !errors.Is(err, cluster.ErrCountsNotTold):
		c.add(Failed, "the brokers' defaults could not be read: "+err.Error(), tryAgain)
	case defaults.Partial && defaults.Configs["cleanup.policy"] == "":
		c.add(Warning, "the cluster does not tell all of a new topic's defaults, so bounds judge only the configs that are set",
			"give each config that a rule bounds a value in a default plan")
	default:
		c.add(Passed, "the login can read the defaults of new topics", "")
	}
}
