//go:build interop

package access

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// logInToReal is logIn for real Kafka, whose only broker is node 1.
func logInToReal(t *testing.T, g *rig.Gateway, user string) *rig.Raw {
	return logInAt(t, g.BrokerAddress("login", 1), user)
}

func createTopics(t *testing.T, kafka *harness.Kafka, names ...string) {
	created, err := kafka.Admin(t).CreateTopics(t.Context(), 1, 1, nil, names...)
	testkit.Must(t, errors.Join(err, created.Error()))
}

// reader is a consumer that is fed a record at each poll.
type reader struct {
	t                *testing.T
	producer, client *kgo.Client
	topic            string
	written          int
}

// poll writes a numbered record, and returns the numbers that the consumer then gets.
func (r *reader) poll() (numbers []int, fetches kgo.Fetches) {
	r.written++
	testkit.Must(r.t, r.producer.ProduceSync(r.t.Context(), &kgo.Record{Topic: "a-" + r.topic, Value: fmt.Append(nil, r.written)}).FirstErr())
	ctx, cancel := context.WithTimeout(r.t.Context(), 50*time.Millisecond)
	defer cancel()
	fetches = r.client.PollFetches(ctx)
	fetches.EachRecord(func(record *kgo.Record) {
		number, err := strconv.Atoi(string(record.Value))
		testkit.Must(r.t, err)
		numbers = append(numbers, number)
	})
	return numbers, fetches
}

// awaitNewRecord waits for a record that is written from now on.
func (r *reader) awaitNewRecord() {
	before := r.written
	testkit.Await(r.t, "a new record", func() bool {
		numbers, _ := r.poll()
		return len(numbers) > 0 && slices.Max(numbers) > before
	})
}

func aWithdrawnACLStopsAConsumerOnAnotherReplica(t *testing.T, kafka *harness.Kafka) {
	config := settings(t, kafka.Bootstrap(), `{ principals: ["{tenant}-app"], role: consumer, groups: ["*"] }`)
	first, second := rig.StartGateway(t, config), rig.StartGateway(t, config)
	createTopics(t, kafka, "a-regex-hidden")
	for topic, options := range map[string][]kgo.Opt{
		"alone":   {kgo.ConsumeTopics("alone")},
		"classic": {kgo.ConsumeTopics("classic"), kgo.ConsumerGroup("classic")},
		"regex":   {kgo.ConsumeTopics("regex.*"), kgo.ConsumerGroup("regex"), kgo.ConsumeRegex(), kgo.ServerSideBalancer()},
		"share":   {kgo.ConsumeTopics("share"), kgo.ShareGroup("share")},
	} {
		t.Run(topic, func(t *testing.T) {
			t.Parallel()
			createTopics(t, kafka, "a-"+topic)
			admin, app := logInToReal(t, first, "a-admin"), logInToReal(t, second, "a-app")
			wantCode(t, "the ACL", create(admin, allow("a-app", access.Read, topic)), nil)
			testkit.Await(t, "the ACL on the other replica", func() bool { return slices.Contains(listTopics(app), topic) })
			login := kgo.SASL(plain.Auth{User: "a-app", Pass: rig.Password}.AsMechanism())
			r := &reader{t: t, topic: topic, producer: harness.Client(t, kafka.Bootstrap(), kgo.ProducerLinger(0))}
			r.client = rig.Client(t, second.Address("login"), append(options, login, kgo.FetchMaxWait(500*time.Millisecond))...)
			r.awaitNewRecord()
			if topic == "regex" {
				groups, err := kadm.NewClient(r.client).DescribeConsumerGroups(t.Context(), topic)
				testkit.Must(t, errors.Join(err, groups.Error()))
				wantTexts(t, "the group's topics", groups.AssignedPartitions().Topics(), topic)
			}

			filter := everyACL()
			filter.ResourceName = &topic
			began := time.Now()
			rig.Ask[*kmsg.DeleteACLsResponse](admin, &kmsg.DeleteACLsRequest{Version: 3, Filters: []kmsg.DeleteACLsRequestFilter{filter}})
			// A regex consumer may lose the partition before it is refused a fetch, so all are judged by their silence.
			lastRecord, silentPolls, told := began, 0, false
			testkit.Await(t, "the consumer stops", func() bool {
				numbers, fetches := r.poll()
				if silentPolls++; len(numbers) > 0 {
					lastRecord, silentPolls = time.Now(), 0
				}
				fetches.EachError(func(_ string, _ int32, err error) { told = told || errors.Is(err, kerr.TopicAuthorizationFailed) })
				return silentPolls >= 20 && (told || topic == "regex")
			})
			t.Logf("the last record came %.2f s after the withdrawal was sent", lastRecord.Sub(began).Seconds())

			wantCode(t, "the ACL again", create(admin, allow("a-app", access.Read, topic)), nil)
			r.awaitNewRecord()
		})
	}
}

func aRegexDoesNotReachTheStore(t *testing.T, kafka *harness.Kafka) {
	g := rig.StartGateway(t, settings(t, kafka.Bootstrap(), ""))
	wantCode(t, "a record in the store", create(logInToReal(t, g, "b-admin"), allow("b-app", access.Read, "t")), nil)
	createTopics(t, kafka, "_topicwarden2", "a-visible")
	r := &reader{t: t, topic: "visible", producer: harness.Client(t, kafka.Bootstrap(), kgo.ProducerLinger(0))}
	r.client = rig.Client(t, g.Address("all"), kgo.ConsumeTopics("_topicw.*|a-visible"), kgo.ConsumerGroup("curious"), kgo.ConsumeRegex(), kgo.ServerSideBalancer())
	r.awaitNewRecord() // which fails on a record that is not a number
	harness.Eventually(t, func() error {
		groups, err := kadm.NewClient(r.client).DescribeConsumerGroups(t.Context(), "curious")
		if topics := groups.AssignedPartitions().Topics(); !slices.Equal(slices.Sorted(slices.Values(topics)), []string{"_topicwarden2", "a-visible"}) {
			return errors.Join(err, fmt.Errorf("the member has %q", topics))
		}
		return nil
	})
	r.awaitNewRecord()
}

func aclsOutliveCompactionRestartsAndAnOutage(t *testing.T, kafka *harness.Kafka) {
	const topic = "_compacted.acls"
	config := strings.Replace(settings(t, kafka.Bootstrap(), writesOrders), "store: {}", "store: { prefix: _compacted }", 1)
	first, second := rig.StartGateway(t, config), rig.StartGateway(t, config)
	createTopics(t, kafka, "a-orders", "a-kept", "a-withdrawn")
	var eager []kadm.AlterConfig
	for name, value := range map[string]string{"segment.ms": "1", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0"} {
		eager = append(eager, kadm.AlterConfig{Name: name, Value: &value})
	}
	_, err := kafka.Admin(t).AlterTopicConfigs(t.Context(), eager, topic)
	testkit.Must(t, err)

	admin := logInToReal(t, first, "a-admin")
	wantCode(t, "the first ACL", create(admin, allow("a-app", access.Write, "withdrawn")), nil)
	deleteAll(admin)
	kept := []kmsg.CreateACLsRequestCreation{allow("a-app", access.Write, "kept"), deny("a-app", access.Write, "orders")}
	wantCode(t, "those that stay", create(admin, kept...), nil)
	neighbour, broker := logInToReal(t, first, "b-admin"), rig.Dial(t, kafka.Bootstrap())
	harness.Eventually(t, func() error {
		create(neighbour, allow("b-app", access.Read, "passing")) // only a segment that has been followed by another is cleaned
		deleteAll(neighbour)
		if stored := rig.Ask[*kmsg.FetchResponse](broker, rig.Fetch(topic, 1<<20)).Topics[0].Partitions[0].RecordBatches; !bytes.Contains(stored, []byte("kept")) || bytes.Contains(stored, []byte("withdrawn")) {
			return errors.New("the withdrawn ACL and its tombstone have not been compacted away")
		}
		return nil
	})
	wantSameRights := func(when string) {
		for _, g := range []*rig.Gateway{first, second} {
			g.AwaitReady()
			app := logInToReal(t, g, "a-app")
			testkit.Await(t, when+": the allowed write", func() bool { return write(app, "kept") == 0 })
			wantCode(t, when+": the denied write", write(app, "orders"), kerr.TopicAuthorizationFailed)
			wantCode(t, when+": the withdrawn one", write(app, "withdrawn"), kerr.TopicAuthorizationFailed)
			wantTexts(t, when+": ACLs", listACLs(logInToReal(t, g, "a-admin")), "User:a-app kept", "User:a-app orders")
		}
	}
	first.Stop()
	second.Restart()
	first.Restart()
	wantSameRights("after the restart of every replica")

	// The store alone goes down: the broker stays up, and reads are refused to the login that follows the topic.
	config = strings.Replace(config, fmt.Sprintf("%q", kafka.Bootstrap()),
		fmt.Sprintf("%q, sasl: { mechanism: PLAIN, username: u1, password: %q }", kafka.Brokers[0].Address(saslListener), rig.Password), 1)
	deleteAll(broker)
	wantCode(t, "the login's rights", create(broker, allow("u1", access.All, "*")), nil)
	first = rig.StartGateway(t, config)
	wantCode(t, "the outage", create(broker, deny("u1", access.All, topic)), nil)
	testkit.Await(t, "the store is down", func() bool { return !first.Status().Clusters[0].StoreUp })
	app := logInToReal(t, first, "a-app")
	wantCode(t, "later: the denied write", write(app, "orders"), kerr.TopicAuthorizationFailed)
	wantCode(t, "later: the allowed write", write(app, "kept"), nil)

	second = rig.LaunchGateway(t, config)
	testkit.Await(t, "readiness names the store", func() bool { return strings.Contains(fmt.Sprint(second.Ready()), "store") })
	app = logInAt(t, second.Address("login"), "a-app")
	app.Send(rig.Produce("orders", 1))
	wantCode(t, "later: a change", create(logInToReal(t, first, "a-admin"), allow("a-app", access.Write, "withdrawn")), kerr.RequestTimedOut)
	app.WantClosed()
	second.AwaitClose(event.StoreUnavailable)

	deleteAll(broker)
	wantCode(t, "the end of the outage", create(broker, allow("u1", access.All, "*")), nil)
	testkit.Await(t, "the store is up", func() bool { return first.Status().Clusters[0].StoreUp })
	wantSameRights("after the outage")
}
