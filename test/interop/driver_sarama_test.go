//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

type saramaDriver struct {
	t         *testing.T
	bootstrap []string
	admin     sarama.ClusterAdmin
	producer  sarama.AsyncProducer
	member    *saramaMember
}

func startSarama(t *testing.T, bootstrap string) driver {
	d := &saramaDriver{t: t, bootstrap: strings.Split(bootstrap, ",")}
	var err error
	d.admin, err = sarama.NewClusterAdmin(d.bootstrap, saramaConfig())
	testkit.Must(t, err)
	t.Cleanup(func() { _ = d.admin.Close() })
	return d
}

func saramaConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = sarama.MaxVersion
	return config
}

func (d *saramaDriver) do(r request) (reply, error) {
	switch r.Op {
	case "producer":
		return reply{}, d.openProducer(r)
	case "send":
		return d.send(r), nil
	case "begin":
		return reply{}, d.producer.BeginTxn()
	case "send_offsets":
		return reply{}, d.producer.AddOffsetsToTxn(d.member.positions(), d.member.id)
	case "commit":
		return reply{}, d.producer.CommitTxn()
	case "abort":
		return reply{}, d.producer.AbortTxn()
	case "join":
		return reply{}, d.join(r)
	case "poll":
		return d.member.poll(r.Count)
	case "leave":
		return reply{}, d.member.group.Close()
	}
	return d.administer(r)
}

func (d *saramaDriver) administer(r request) (reply, error) {
	switch r.Op {
	case "create":
		detail := &sarama.TopicDetail{NumPartitions: r.Partitions, ReplicationFactor: -1, ConfigEntries: nullable(r.Configs)}
		return reply{}, d.admin.CreateTopic(r.Topic, detail, false)
	case "alter":
		changes := map[string]sarama.IncrementalAlterConfigsEntry{}
		for name, value := range nullable(r.Configs) {
			changes[name] = sarama.IncrementalAlterConfigsEntry{Value: value}
		}
		return reply{}, d.admin.IncrementalAlterConfig(sarama.TopicResource, r.Topic, changes, false)
	case "replace":
		return reply{}, d.admin.AlterConfig(sarama.TopicResource, r.Topic, nullable(r.Configs), false)
	case "configs":
		entries, err := d.admin.DescribeConfig(sarama.ConfigResource{Type: sarama.TopicResource, Name: r.Topic}) //nolint:staticcheck // Applications still call it.
		result := reply{Set: map[string]string{}, Effective: map[string]string{}}
		for _, entry := range entries {
			result.Effective[entry.Name] = entry.Value
			if entry.Source == sarama.SourceTopic {
				result.Set[entry.Name] = entry.Value
			}
		}
		return result, err
	case "grow":
		return reply{}, d.admin.CreatePartitions(r.Topic, r.Partitions, nil, false)
	case "delete":
		return reply{}, d.admin.DeleteTopic(r.Topic)
	case "delete_group":
		return reply{}, d.admin.DeleteConsumerGroup(r.Group)
	case "allow", "disallow", "acls":
		return d.manageACLs(r)
	case "describe", "topics":
		topics, err := d.admin.ListTopics()
		result := reply{Names: slices.Collect(maps.Keys(topics)), Partitions: int(topics[r.Topic].NumPartitions)}
		if retention := topics[r.Topic].ConfigEntries["retention.ms"]; retention != nil {
			result.Retention = *retention
		}
		return result, err
	case "groups":
		groups, err := d.admin.ListConsumerGroups()
		return reply{Names: slices.Collect(maps.Keys(groups))}, err
	case "assigned":
		return d.assigned(r.Group)
	case "offsets":
		committed, err := d.admin.ListConsumerGroupOffsets(r.Group, nil)
		if err != nil {
			return reply{}, err
		}
		topics := committed.Blocks
		if len(committed.Groups) > 0 {
			topics = committed.Groups[0].Blocks
		}
		sums := map[string]int64{}
		for topic, partitions := range topics {
			for _, partition := range partitions {
				sums[topic] += partition.Offset
			}
		}
		return reply{Offsets: sums}, nil
	}
	return reply{}, fmt.Errorf("unknown request %q", r.Op)
}

func (d *saramaDriver) manageACLs(r request) (result reply, err error) {
	filter := sarama.AclFilter{
		ResourceType: sarama.AclResourceAny, ResourcePatternTypeFilter: sarama.AclPatternAny,
		Operation: sarama.AclOperationAny, PermissionType: sarama.AclPermissionAny,
	}
	switch r.Op {
	case "allow":
		return result, d.admin.CreateACLs([]*sarama.ResourceAcls{{
			Resource: sarama.Resource{ResourceType: sarama.AclResourceTopic, ResourceName: r.Topic, ResourcePatternType: sarama.AclPatternLiteral},
			Acls:     []*sarama.Acl{{Principal: "User:app", Host: "*", Operation: sarama.AclOperationRead, PermissionType: sarama.AclPermissionAllow}},
		}})
	case "disallow":
		filter.ResourceName = &r.Topic
		_, err = d.admin.DeleteACL(filter, false)
		return result, err
	}
	resources, err := d.admin.ListAcls(filter)
	for _, resource := range resources {
		result.Names = append(result.Names, resource.ResourceName)
	}
	return result, err
}

func (d *saramaDriver) assigned(group string) (reply, error) {
	groups, err := d.admin.DescribeConsumerGroups([]string{group})
	if err != nil {
		return reply{}, err
	}
	var topics []string
	for _, member := range groups[0].Members {
		assignment, err := member.GetMemberAssignment()
		if err != nil || assignment == nil {
			return reply{}, errors.Join(errors.New("a member has no assignment"), err)
		}
		topics = slices.AppendSeq(topics, maps.Keys(assignment.Topics))
	}
	return reply{Names: topics}, nil
}

func (d *saramaDriver) openProducer(r request) error {
	config := saramaConfig()
	config.Producer.Return.Successes = true
	config.Producer.Retry.Max = 50
	config.Producer.RequiredAcks = map[string]sarama.RequiredAcks{"": -1, "all": -1, "1": 1, "0": 0}[r.Acks]
	config.Producer.Compression = sarama.CompressionCodec(max(slices.Index(codecs(), r.Codec), 0))
	config.Producer.Transaction.ID = r.TransactionalID
	if r.Idempotent {
		config.Producer.Idempotent, config.Net.MaxOpenRequests = true, 1
	}
	switch r.Configs["partitioner"] {
	case "manual":
		config.Producer.Partitioner = sarama.NewManualPartitioner
	case "NewMurmur2Partitioner":
		config.Producer.Partitioner = sarama.NewMurmur2Partitioner
	}
	producer, err := sarama.NewAsyncProducer(d.bootstrap, config)
	if err != nil {
		return err
	}
	d.t.Cleanup(producer.AsyncClose)
	d.producer = producer
	return nil
}

func (d *saramaDriver) send(r request) reply {
	go func() {
		for i, rec := range r.Records {
			message := &sarama.ProducerMessage{Topic: r.Topic, Value: sarama.StringEncoder(rec.Value), Metadata: i}
			if rec.Key != "" {
				message.Key = sarama.StringEncoder(rec.Key)
			}
			if rec.Partition != nil {
				message.Partition = *rec.Partition
			}
			d.producer.Input() <- message
			r.pace(i)
		}
	}()
	outcomes := slices.Repeat([]string{"no outcome"}, len(r.Records))
	timeout := time.After(harness.Timeout)
	for range r.Records {
		select {
		case message := <-d.producer.Successes():
			outcomes[message.Metadata.(int)] = ""
		case failure := <-d.producer.Errors():
			outcomes[failure.Msg.Metadata.(int)] = failure.Err.Error()
		case <-timeout:
			return reply{Errors: outcomes}
		}
	}
	return reply{Errors: outcomes}
}

func (d *saramaDriver) join(r request) error {
	config := saramaConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Enable = false
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.Retry.Backoff = fetchWait
	group, err := sarama.NewConsumerGroup(d.bootstrap, r.Group, config)
	if err != nil {
		return err
	}
	d.t.Cleanup(func() { _ = group.Close() })
	d.member = &saramaMember{
		id: r.Group, group: group, commitOnPoll: r.TransactionalID == "",
		deliveries: make(chan saramaDelivery), failure: make(chan error, 1), last: map[int32]saramaDelivery{},
	}
	go d.member.consume(d.t.Context(), r.Topic)
	return nil
}

// saramaMember turns Sarama's callbacks into polling.
type saramaMember struct {
	id           string
	group        sarama.ConsumerGroup
	commitOnPoll bool
	deliveries   chan saramaDelivery
	failure      chan error
	last         map[int32]saramaDelivery // by partition
}

type saramaDelivery struct {
	*sarama.ConsumerMessage
	session sarama.ConsumerGroupSession
}

func (m *saramaMember) consume(ctx context.Context, topic string) {
	for ctx.Err() == nil {
		if err := m.group.Consume(ctx, []string{topic}, m); err != nil {
			m.failure <- err
			return
		}
	}
}

func (*saramaMember) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*saramaMember) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (m *saramaMember) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		select {
		case m.deliveries <- saramaDelivery{message, session}:
		case <-session.Context().Done():
		}
	}
	return nil
}

func (m *saramaMember) poll(count int) (reply, error) {
	var values []string
	timeout := time.After(harness.Timeout)
	for len(values) < count {
		select {
		case delivery := <-m.deliveries:
			values = append(values, string(delivery.Value))
			m.last[delivery.Partition] = delivery
		case err := <-m.failure:
			return reply{}, err
		case <-timeout:
			return reply{}, fmt.Errorf("read %d of %d", len(values), count)
		}
	}
	if m.commitOnPoll {
		for _, delivery := range m.last {
			delivery.session.MarkMessage(delivery.ConsumerMessage, "")
			delivery.session.Commit()
		}
	}
	return reply{Values: values}, nil
}

func (m *saramaMember) positions() map[string][]*sarama.PartitionOffsetMetadata {
	positions := map[string][]*sarama.PartitionOffsetMetadata{}
	for _, last := range m.last {
		position := &sarama.PartitionOffsetMetadata{Partition: last.Partition, Offset: last.Offset + 1, LeaderEpoch: -1}
		positions[last.Topic] = append(positions[last.Topic], position)
	}
	return positions
}
