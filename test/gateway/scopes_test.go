package gateway

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func withAliases(t *testing.T) fixture {
	return overKafka(t, setting{namespace: `aliases: {
    topics: { orders: { name: legacy_orders }, carts: { name: a.dev.baskets }, prices: { name: b.dev.prices, read_only: true },
      absent: { name: b.dev.absent, read_only: true } },
    groups: { billing: { name: legacy-billing } }, transactional_ids: { checkout: { name: legacy-checkout } } }`,
	}, autoCreating(seed("legacy_orders", "a.dev.orders", "a.dev.baskets", "a.dev.own", "b.dev.prices", "b.dev.secret"))...)
}

func TestAnAliasWorksByNameByIDAndInRegexes(t *testing.T) {
	t.Parallel()
	s := withAliases(t)
	raw := s.Dial("a")
	want(t, "topics", listing(raw), "carts", "orders", "own", "prices")
	orders, own := target{name: "orders", id: s.id("legacy_orders")}, target{name: "own", id: s.id("a.dev.own")}
	for _, version := range []int16{3, 12, 13} {
		wantCodes(t, ask(raw, produce(version, -1, orders, own)))
	}
	want(t, "records in the target and in the displaced topic", []int{s.stored("legacy_orders"), s.stored("a.dev.orders")}, 3, 0)
	for version := int16(4); version <= 18; version++ {
		reply := ask(raw, fetch(version, orders, own))
		want(t, fmt.Sprint("bytes fetched at v", version), []int{len(fetched(reply))}, 6*len(batch("", "v")))
		if version < 13 {
			want(t, "topics", texts(reply, "Topic"), "orders", "own")
		}
	}
	want(t, ".*", s.matched("a", "all", "a.dev.all", ".*"), "a.dev.baskets", "a.dev.own", "b.dev.prices", "legacy_orders")
	want(t, "or.*|b.*|legacy.*", s.matched("a", "some", "a.dev.some", "or.*|b.*|legacy.*"), "legacy_orders")

	wantCodes(t, ask(raw, produce(9, -1, target{name: "baskets"})), kerr.TopicAuthorizationFailed)
	wantCodes(t, ask(raw, produce(13, -1, target{id: s.id("a.dev.orders")})), kerr.UnknownTopicID)
}

func TestAFetchSessionGoesOnServingAnAliasThatItNoLongerNames(t *testing.T) {
	t.Parallel()
	s := withAliases(t)
	raw := s.Dial("a")
	session := rig.Ask[*kmsg.FetchResponse](raw, inSession(fetch(12, target{name: "orders"}, target{name: "own"}), 0, 0)).SessionID
	s.write("legacy_orders", "one")
	want(t, "an incremental reply", texts(ask(raw, inSession(fetch(12), session, 1)), "Topic"), "orders")
	want(t, "a reply without the alias", texts(ask(raw, fetch(12, target{name: "own"})), "Topic"), "own")
}

func TestAReadOnlyAliasIsReadAndNeverChanged(t *testing.T) {
	t.Parallel()
	s := withAliases(t)
	s.write("b.dev.prices", "9.99")
	want(t, "records", poll(t, s.client("a", kgo.ConsumerGroup("g"), kgo.ConsumeTopics("prices")), 1), "prices=9.99")
	prices := target{name: "prices", id: s.id("b.dev.prices")}
	for _, request := range []kmsg.Request{
		produce(7, -1, prices), produce(12, -1, prices), produce(13, -1, prices), createPartitions(2, "prices"), deleteRecords("prices"),
		setConfig(topicConfig, "retention.ms", "1", "prices"), replaceConfigs(topicConfig, "retention.ms", "1", "prices"),
		deleteTopics(target{name: "prices"}), deleteTopics(target{id: prices.id}), &kmsg.DeleteTopicsRequest{Version: 4, TopicNames: []string{"prices"}},
		&kmsg.AddPartitionsToTxnRequest{TransactionalID: "tx", Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: "prices", Partitions: []int32{0}}}},
		setConfig(groupConfig, deadLetters, "prices", "g"),
	} {
		wantCodes(t, ask(s.Dial("a"), request), kerr.PolicyViolation)
		wantViolation(t, s.Gateway, event.Refused, kmsg.Key(request.Key()), "namespace.read_only", "prices")
	}
	want(t, "records, partitions and retention", []string{fmt.Sprint(s.stored("b.dev.prices"), len(s.kafka.PartitionInfos("b.dev.prices"))), s.config("b.dev.prices", "retention.ms")}, "1 1", "")

	raw := s.Dial("a")
	wantCodes(t, ask(raw, createTopics(1, "absent")), kerr.PolicyViolation)
	wantCodes(t, ask(raw, metadata(12, "absent")), kerr.UnknownTopicOrPartition)
	wantCodes(t, ask(raw, joinStreams("app", "own", "absent")), kerr.PolicyViolation)
	want(t, "the owner's topics", listing(s.Dial("b")), "prices", "secret")
	wantCodes(t, ask(s.Dial("b"), produce(13, -1, prices)))
}

func TestAGroupAndATransactorKeepTheirStateUnderAnAlias(t *testing.T) {
	t.Parallel()
	s := withAliases(t)
	s.write("legacy_orders", "read before", "new")
	direct, raw := rig.Dial(t, s.kafka.Bootstrap()), s.Dial("a")
	wantCodes(t, ask(direct, commit(8, "legacy-billing", target{name: "legacy_orders"})))
	wantCodes(t, ask(direct, commit(8, "a.dev.billing", target{name: "a.dev.own"})))
	want(t, "records", poll(t, s.client("a", kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders")), 1), "orders=new")
	want(t, "groups", texts(ask(raw, &kmsg.ListGroupsRequest{}), "Group"), "billing")

	before := rig.Ask[*kmsg.InitProducerIDResponse](direct, initProducer("legacy-checkout"))
	after := rig.Ask[*kmsg.InitProducerIDResponse](raw, initProducer("checkout"))
	want(t, "producer id and epoch", []int64{after.ProducerID, int64(after.ProducerEpoch)}, before.ProducerID, int64(before.ProducerEpoch+1))
	want(t, "transactions", texts(ask(raw, &kmsg.ListTransactionsRequest{}), "TransactionalID"), "checkout")
}

func TestEachScopeAndModeSeesWhatItShould(t *testing.T) {
	t.Parallel()
	physical := []string{"__consumer_offsets", "a.t", "legacy", "strict.t"}
	kafka := rig.StartKafka(t, seed(physical...))
	s := fixture{rig.StartGateway(t, `
clusters: { main: { bootstrap: "`+kafka.Bootstrap()+`" } }
namespaces:
  a: { patterns: { topic: "a.{topic}" } }
  strict: { patterns: { topic: "strict.{topic}", mode: require }, policies: [p] }
  rest: { scope: rest }
  all: { scope: cluster }
policies: { p: { naming: { pattern: "[a-z]+" } } }
listeners: [{ $LISTEN_a, namespace: a }, { $LISTEN_strict, namespace: strict }, { $LISTEN_rest, namespace: rest }, { $LISTEN_all, namespace: all }]`), t, kafka}
	direct := rig.Dial(t, kafka.Bootstrap())
	for _, name := range physical[1:] { // groups and transactors of the same names
		wantCodes(t, ask(direct, commit(8, name, target{name: name})))
		wantCodes(t, ask(direct, initProducer(name)))
	}
	for listener, visible := range map[string][]string{"strict": {"strict.t"}, "rest": {"legacy"}, "all": physical} {
		raw := s.Dial(listener)
		want(t, listener+"'s topics", listing(raw), visible...)
		ids := slices.DeleteFunc(slices.Clone(visible), func(name string) bool { return name == physical[0] })
		want(t, listener+"'s groups", texts(ask(raw, &kmsg.ListGroupsRequest{}), "Group"), ids...)
		want(t, listener+"'s transactions", texts(ask(raw, &kmsg.ListTransactionsRequest{}), "TransactionalID"), ids...)
		for _, name := range physical {
			to := target{name: name, id: s.id(name)}
			for _, c := range []struct {
				request kmsg.Request
				refusal *kerr.Error
			}{
				{produce(9, -1, to), kerr.TopicAuthorizationFailed}, {fetch(12, to), kerr.TopicAuthorizationFailed},
				{metadata(12, name), kerr.TopicAuthorizationFailed}, {setConfig(topicConfig, "retention.ms", "-1", name), kerr.TopicAuthorizationFailed},
				{produce(13, -1, to), kerr.UnknownTopicID}, {findCoordinator(4, 0, name), kerr.GroupAuthorizationFailed},
				{initProducer(name), kerr.TransactionalIDAuthorizationFailed},
			} {
				switch aboutTopic := c.refusal == kerr.TopicAuthorizationFailed || c.refusal == kerr.UnknownTopicID; {
				case name == physical[0] && (listener == "all" || !aboutTopic): // it is not for writing, and is no group
				case slices.Contains(visible, name):
					wantCodes(t, ask(raw, c.request))
				default:
					wantCodes(t, ask(raw, c.request), c.refusal)
				}
			}
		}
	}
	want(t, "rest's regex", s.matched("rest", "regex", "regex", ".*"), "legacy")
	want(t, "strict's regex", s.matched("strict", "strict.regex", "strict.regex", `.*\.t|legacy`), "strict.t")
	wantCodes(t, ask(s.Dial("rest"), createTopics(1, "a_t", "a.new")), kerr.TopicAuthorizationFailed, kerr.TopicAuthorizationFailed)
	wantCodes(t, ask(s.Dial("strict"), createTopics(1, "strict.good", "strict.b4d", "good")), kerr.PolicyViolation, kerr.TopicAuthorizationFailed)
	want(t, "the broker's topics", listing(direct), "__consumer_offsets", "a.t", "legacy", "strict.good", "strict.t")
}

const deadLetters = "errors.deadletterqueue.topic.name"

func TestABrokersConfigIsCutDownToWhatToolsNeed(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, kfake.BrokerConfigs(map[string]string{
		"advertised.listeners": "PLAINTEXT://marker:1", "log.dirs": "/marker", "ssl.keystore.location": "/marker", "super.users": "User:marker",
		"auto.create.topics.enable": "true", "min.insync.replicas": "1",
	}))
	request := describeConfigs(kmsg.ConfigResourceTypeBroker, "0")
	wantText(t, fmt.Sprint(texts(ask(rig.Dial(t, s.kafka.Bootstrap()), request), "Name")), "advertised.listeners", "log.dirs", "super.users")
	reply := ask(s.Dial("a"), request)
	wantText(t, fmt.Sprint(texts(reply, "Name")), "auto.create.topics.enable", "min.insync.replicas", "message.max.bytes")
	for _, name := range texts(reply, "Name") {
		if slices.Contains([]string{"advertised.listeners", "log.dir", "log.dirs", "ssl.keystore.location", "super.users"}, name) {
			t.Errorf("%s is shown", name)
		}
	}
}

func TestAGroupConfigThatNamesATopicIsMapped(t *testing.T) {
	t.Parallel()
	g, stub := overStub(t, setting{})
	raw := g.Dial("a")
	for _, request := range []kmsg.Request{setConfig(groupConfig, deadLetters, "b.dev.t", "g"), replaceConfigs(groupConfig, deadLetters, "b.dev.t", "g")} {
		wantCodes(t, ask(raw, request))
		want(t, "what the broker was asked", texts(stub.Seen(kmsg.Key(request.Key()), "")[0].Request, "ResourceName", "Value"), "a.dev.b.dev.t", "a.dev.g")
	}
	wantCodes(t, ask(raw, setConfig(groupConfig, deadLetters, misnamed, "g")), kerr.PolicyViolation)
	wantCodes(t, ask(raw, setConfig(groupConfig, "share.some.new.topic", "b.dev.t", "g")), kerr.InvalidConfig)

	for stored, shown := range map[string][]string{"a.dev.dead": {"dead"}, "b.dev.dead": nil} {
		stub.Handle(kmsg.DescribeConfigs, func(_ rig.Request, reply kmsg.Response) bool {
			reply.(*kmsg.DescribeConfigsResponse).Resources = []kmsg.DescribeConfigsResponseResource{{
				ResourceType: groupConfig, ResourceName: "a.dev.g", Configs: []kmsg.DescribeConfigsResponseResourceConfig{{Name: deadLetters, Value: &stored}},
			}}
			return true
		})
		want(t, "the value", texts(ask(raw, describeConfigs(groupConfig, "g")), "Value"), shown...)
	}
}

func TestLogDirsGiveOwnTopicsSizesAndNothingOfTheDisk(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, seed("a.dev.t", "b.dev.other"))
	s.write("a.dev.t", "v")
	request := &kmsg.DescribeLogDirsRequest{Version: 4}
	direct := rig.Ask[*kmsg.DescribeLogDirsResponse](rig.Dial(t, s.kafka.Bootstrap()), request)
	reply := rig.Ask[*kmsg.DescribeLogDirsResponse](s.Dial("a"), request)
	want(t, "topics", texts(reply, "Topic"), "t")
	if dir := reply.Dirs[0]; dir.Dir == direct.Dirs[0].Dir || dir.TotalBytes != -1 || dir.UsableBytes != -1 || dir.Topics[0].Partitions[0].Size == 0 {
		t.Errorf("got %+v", dir)
	}
	request.Topics = []kmsg.DescribeLogDirsRequestTopic{{Topic: "not legal", Partitions: []int32{0}}}
	want(t, "topics, when all that were asked for are refused", texts(ask(s.Dial("a"), request), "Topic"))
}
