package main

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/pflag"

	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// addQuestionFlags adds the flags that say what a client does. ask builds the question about a name from them.
func addQuestionFlags(flags *pflag.FlagSet) (ask func(name string) (governance.Question, error)) {
	var q governance.Question
	resource := flags.String("resource", "topic", "the `TYPE` of the name: topic, group or transactional_id")
	flags.StringVar(&q.Operation, "operation", "", "ask about one `OPERATION`: read, write, create, auto_create, delete, alter (partitions),\n"+
		"alter_configs, describe or describe_configs")
	flags.StringVar(&q.Principal, "principal", "", "the `NAME` of who asks, for permissions and CEL rules; ANONYMOUS without a login")
	flags.StringArrayVar(&q.Memberships, "membership", nil, "a `NAME` in the principal's token; may be repeated")
	flags.TextVar(&q.Host, "host", netip.Addr{}, "the principal's `ADDRESS`, for stored ACLs")
	flags.StringVar(&q.Client.ID, "client-id", "", "the client's `ID`")
	flags.StringVar(&q.Client.Software, "software", "", "the `NAME` of the client's software, such as apache-kafka-java")
	flags.StringVar(&q.Client.Version, "software-version", "", "the `VERSION` of that software")
	flags.StringVar(&q.Isolation, "isolation", "", "read at this `LEVEL`: read_committed or read_uncommitted")
	flags.Int32Var(&q.Partitions, "partitions", -1, "ask for `N` partitions; -1 leaves it to the plan or the broker")
	flags.Int16Var(&q.ReplicationFactor, "replication-factor", -1, "ask for `N` replicas; -1 leaves it to the plan or the broker")
	configs := flags.StringArray("set", nil, "ask for a topic config, as `KEY=VALUE`; may be repeated")
	flags.StringVar(&q.Producer.Acks, "acks", "", "write with these `ACKS`: 0, 1 or all")
	flags.StringVar(&q.Producer.Compression, "compression", "", "write with this `CODEC`, or none")
	idempotent := flags.Bool("idempotent", false, "write with idempotence, or with =false without")
	key := flags.Bool("key", false, "write records that have a key, or with =false none")
	flags.StringSliceVar(&q.Producer.Headers, "headers", nil, "write records with the headers of these `NAMES`; '' for none")

	return func(name string) (_ governance.Question, err error) {
		kind, known := map[string]naming.Kind{"topic": naming.Topic, "group": naming.Group, "transactional_id": naming.TransactionalID}[*resource]
		if !known {
			return q, fmt.Errorf("--resource must be topic, group or transactional_id, not %q", *resource)
		}
		q.Kind, q.Name, q.Operation, q.Isolation = kind, name, strings.ToLower(q.Operation), strings.ToLower(q.Isolation)
		if flags.Changed("idempotent") {
			q.Producer.Idempotent = idempotent
		}
		if flags.Changed("key") {
			q.Producer.Key = key
		}
		q.Configs, err = parseConfigs(*configs)
		return q, cmp.Or(err, checkCount("partitions", int(q.Partitions)), checkCount("replication-factor", int(q.ReplicationFactor)), q.Check())
	}
}

func checkCount(flag string, n int) error {
	if n == 0 || n < -1 {
		return fmt.Errorf("--%s must be at least 1, or -1 for the default, not %d", flag, n)
	}
	return nil
}

func parseConfigs(pairs []string) (map[string]string, error) {
	configs := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		switch _, twice := configs[key]; {
		case !ok || key == "":
			return nil, fmt.Errorf("--set takes KEY=VALUE, not %q", pair)
		case twice:
			return nil, fmt.Errorf("--set gives %s twice", key)
		case key == rule.PartitionsKey || key == rule.ReplicationFactorKey:
			return nil, fmt.Errorf("--set: %s is no topic config; use --partitions or --replication-factor", key)
		}
		configs[key] = value
	}
	return configs, nil
}
