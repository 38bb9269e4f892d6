package gateway

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const topicConfig, groupConfig = kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeGroupConfig

func (s fixture) config(physical, key string) string {
	if value := s.kafka.TopicInfo(physical).Configs[key]; value != nil {
		return *value
	}
	return ""
}

// inBothModes runs a scenario under a policy that is enforced, and under the same one audited. The scenario sends
// each request that breaks a rule through breaks, and is told which mode it is in.
func inBothModes(t *testing.T, with setting, options []kfake.Opt, scenario func(s fixture, enforced bool, breaks sendViolation)) {
	for mode, outcome := range map[string]event.Outcome{"enforce": event.Refused, "audit": event.Audited} {
		t.Run(mode, func(t *testing.T) {
			with := with
			with.policy += ", mode: " + mode
			s := overKafka(t, with, options...)
			scenario(s, mode == "enforce", func(request kmsg.Request, rule, name string, refusals ...*kerr.Error) {
				t.Helper()
				reply := ask(s.Dial("a"), request)
				d := wantViolation(t, s.Gateway, outcome, kmsg.Key(request.Key()), rule, name)
				want(t, "policy and physical name", []string{d.Policy, d.Physical}, "p", "a.dev."+name)
				wantText(t, d.Message, "policy p: ", name)
				if mode == "audit" {
					refusals = nil
				}
				wantCodes(t, reply, refusals...)
				if messages := slices.Compact(texts(reply, "ErrorMessage")); len(messages) > 0 {
					want(t, "the client's message", messages, d.Message)
				}
			})
		})
	}
}

// sendViolation sends a request in which name breaks the rule, and checks the outcome: the refusals if the policy is
// enforced.
type sendViolation func(request kmsg.Request, rule, name string, refusals ...*kerr.Error)

func TestAnAdministrativeRefusalIsForThatItemOnly(t *testing.T) {
	t.Parallel()
	with := setting{policy: `topics: ["ruled*"], partitions: { max: 2 }, configs: { retention.ms: { max: 7d } }, delete: deny`}
	inBothModes(t, with, []kfake.Opt{seed("a.dev.ruled", "a.dev.free")}, func(s fixture, enforced bool, breaks sendViolation) {
		t := s.t
		changed := func(what string, is func(physical string) bool) {
			t.Helper()
			want(t, what+", of ruled and free", []bool{is("a.dev.ruled"), is("a.dev.free")}, !enforced, true)
		}
		breaks(createTopics(3, "ruled2", "free2"), "partitions", "ruled2", kerr.PolicyViolation)
		changed("created", func(name string) bool { return s.exists(name + "2") })

		breaks(createPartitions(3, "ruled", "free"), "partitions", "ruled", kerr.PolicyViolation)
		changed("grown", func(name string) bool { return len(s.kafka.PartitionInfos(name)) == 3 })

		breaks(replaceConfigs(topicConfig, "retention.ms", "9000000000", "ruled", "free"), "configs.retention.ms", "ruled", kerr.PolicyViolation)
		changed("replaced", func(name string) bool { return s.config(name, "retention.ms") == "9000000000" })

		breaks(setConfig(topicConfig, "retention.ms", "-1", "ruled", "free"), "configs.retention.ms", "ruled", kerr.PolicyViolation)
		changed("set", func(name string) bool { return s.config(name, "retention.ms") == "-1" })

		for _, name := range []string{"ruled", "free"} {
			wantCodes(t, ask(s.Dial("a"), produce(9, -1, target{name: name})))
		}
		breaks(deleteRecords("ruled", "free"), "delete", "ruled", kerr.PolicyViolation)
		changed("emptied", func(name string) bool { return s.stored(name) == 0 })

		breaks(deleteTopics(target{id: s.id("a.dev.ruled")}, target{name: "free"}), "delete", "ruled", kerr.PolicyViolation)
		changed("deleted", func(name string) bool { return !s.exists(name) })
	})
}

func TestAWriteIsRefusedByPartitionFromV8AndWholeBefore(t *testing.T) {
	t.Parallel()
	options := []kfake.Opt{kfake.SeedTopics(2, "a.dev."+misnamed, "a.dev.t")}
	inBothModes(t, setting{policy: houseStyle + ", produce: { key: required }"}, options, func(s fixture, enforced bool, breaks sendViolation) {
		good := target{name: "t", id: s.id("a.dev.t"), records: batch("k", "v")}
		for rule, bad := range map[string]target{
			"naming.pattern": {name: misnamed, id: s.id("a.dev." + misnamed), records: good.records},
			"produce.key":    {name: "t", id: good.id, partition: 1},
		} {
			for version := int16(3); version <= 13; version++ {
				for _, targets := range [][]target{{good, bad}, {bad, good}} {
					refusals, gain := []*kerr.Error{kerr.PolicyViolation}, 1
					if !enforced {
						gain = 2
					} else if version < 8 {
						refusals, gain = append(refusals, kerr.PolicyViolation), 0
					}
					stored := func() int { return s.stored("a.dev.t") + s.stored("a.dev."+misnamed) }
					before := stored()
					breaks(produce(version, -1, targets...), rule, bad.name, refusals...)
					want(s.t, fmt.Sprint("records stored at v", version), []int{stored() - before}, gain)
				}
			}
		}
		if enforced {
			want(s.t, "refused records stored", []int64{s.kafka.PartitionInfo("a.dev.t", 1).HighWatermark, int64(s.stored("a.dev." + misnamed))}, 0, 0)
		}
	})
}

func TestABatchAboveItsAssignedPlanIsTooLarge(t *testing.T) {
	t.Parallel()
	const plans = `plans: { small: { alias: small, config: { max.message.bytes: 1000 } } }`
	large := func(name string) kmsg.Request {
		return produce(9, -1, target{name: name, records: batch("", strings.Repeat("x", 1000))})
	}
	options := []kfake.Opt{seed("a.dev.assigned", "a.dev.legacy")}
	inBothModes(t, setting{policy: "plans: { assign: { assigned: small }, default: small }", more: plans}, options, func(s fixture, _ bool, breaks sendViolation) {
		breaks(large("assigned"), "plan.batch_size", "assigned", kerr.MessageTooLarge)
		s.AwaitLog("plan.batch_size", "small", "1000")
		wantCodes(s.t, ask(s.Dial("a"), produce(9, -1, target{name: "assigned"})))
		wantCodes(s.t, ask(s.Dial("a"), large("legacy")))
	})
	kept := overKafka(t, setting{policy: "plans: { assign: { assigned: small }, on_conflict: keep }", more: plans}, options...)
	wantCodes(t, ask(kept.Dial("a"), large("assigned")))
}

// Large batches wait in a pipe, from which they are sent on, or read back for a rule or for the control lane.
func TestALargeBatchIsStoredWholeWhetherOrNotItIsRead(t *testing.T) {
	t.Parallel()
	value := strings.Repeat("0123456789", 20_000)
	for name, c := range map[string]struct {
		policy  string
		refused []target
	}{
		"unread":             {},
		"read by a rule":     {policy: "produce: { key: required }"},
		"beside a bad topic": {refused: []target{{name: "bad name"}}},
	} {
		s := overKafka(t, setting{policy: cmp.Or(c.policy, "delete: deny")}, seed("a.dev.t"))
		raw := s.Dial("a")
		ask(raw, produce(9, -1, append([]target{{name: "t", records: batch("k", value)}}, c.refused...)...))
		if !bytes.Contains(fetched(ask(raw, fetch(12, target{name: "t"}))), []byte(value)) {
			t.Errorf("%s: the record is not stored whole", name)
		}
	}
}

func TestARefusedGroupOrTransactionalIDIsRefusedFromFindCoordinatorOn(t *testing.T) {
	t.Parallel()
	with := setting{policy: `groups: { pattern: "[a-z]+" }, transactional_ids: { pattern: "[a-z]+" }`}
	inBothModes(t, with, []kfake.Opt{seed("a.dev.t")}, func(s fixture, enforced bool, breaks sendViolation) {
		for _, request := range []kmsg.Request{
			findCoordinator(0, 0, "G"), findCoordinator(3, 0, "G"), findCoordinator(6, 0, "good", "G"), commit(8, "G", target{name: "t"}),
		} {
			breaks(request, "groups.pattern", "G", kerr.GroupAuthorizationFailed)
		}
		for _, request := range []kmsg.Request{findCoordinator(3, 1, "X"), findCoordinator(6, 1, "X", "good"), initProducer("X")} {
			breaks(request, "transactional_ids.pattern", "X", kerr.TransactionalIDAuthorizationFailed)
		}
		if enforced {
			breaks(join("G", "connect", nil), "groups.pattern", "G", kerr.GroupAuthorizationFailed)
			breaks(subscribe("G", ".*"), "groups.pattern", "G", kerr.GroupAuthorizationFailed)
			write := produce(9, -1, target{name: "t"})
			write.TransactionID = new("X")
			breaks(write, "transactional_ids.pattern", "X", kerr.TransactionalIDAuthorizationFailed)
		}
	})
}

func TestMetadataNeverCreatesAMisnamedTopic(t *testing.T) {
	t.Parallel()
	for more, code := range map[string]*kerr.Error{"": kerr.InvalidTopicException, "metadata_rejection: policy_violation": kerr.PolicyViolation} {
		s := overKafka(t, setting{more: more}, autoCreating(seed("a.dev.Legacy"))...)
		for _, version := range []int16{0, 1, 3, 4, 12} {
			wantCodes(t, ask(s.Dial("a"), metadata(version, misnamed, "Legacy")), code)
			wantViolation(t, s.Gateway, event.Refused, kmsg.Metadata, "naming.pattern", misnamed)
		}
		err := s.client("a", kgo.AllowAutoTopicCreation()).ProduceSync(timeoutContext(t), &kgo.Record{Topic: misnamed}).FirstErr()
		wantText(t, fmt.Sprint(err), code.Message)
		want(t, "the broker's topics", listing(rig.Dial(t, s.kafka.Bootstrap())), "a.dev.Legacy")
	}

	audited := overKafka(t, setting{policy: houseStyle + ", mode: audit"}, autoCreating()...)
	wantCodes(t, ask(audited.Dial("a"), metadata(12, misnamed)))
	wantViolation(t, audited.Gateway, event.Audited, kmsg.Metadata, "naming.pattern", misnamed)
	want(t, "topics under audit", listing(audited.Dial("a")), misnamed)
}

func TestAWellNamedTopicThatIsNotAutoCreatedIsUnknown(t *testing.T) {
	t.Parallel()
	unasked := metadata(12, "t")
	unasked.AllowAutoTopicCreation = false
	for why, c := range map[string]struct {
		policy  string
		broker  []kfake.Opt
		request kmsg.Request
		rule    string
	}{
		"the client does not ask":          {houseStyle, autoCreating(), unasked, ""},
		"the broker would not":             {houseStyle, nil, metadata(12, "t"), ""},
		"the broker would not, with rules": {"partitions: { max: 99 }", nil, metadata(1, "t"), ""},
		"the policy denies it":             {"auto_create: deny", autoCreating(), metadata(1, "t"), "auto_create"},
		"the default breaks a rule":        {"partitions: { max: 2 }", autoCreating(kfake.DefaultNumPartitions(3)), metadata(12, "t"), "partitions"},
	} {
		t.Run(why, func(t *testing.T) {
			s := overKafka(t, setting{policy: c.policy}, c.broker...)
			wantCodes(t, ask(s.Dial("a"), c.request), kerr.UnknownTopicOrPartition)
			want(t, "the broker's topics", listing(rig.Dial(t, s.kafka.Bootstrap())))
			if c.rule != "" {
				s.AwaitLog(`"message":"refused"`, `"rule":"`+c.rule)
			}
		})
	}
}

func TestAnAutoCreatedTopicGetsItsPlanWhicheverBrokerIsAsked(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{
		policy: "plans: { default: silver }",
		more:   `plans: { silver: { alias: silver, config: { retention.ms: 6000, num.partitions: 4 } } }`,
	}, autoCreating(kfake.NumBrokers(3))...)
	for node := range int32(3) {
		for _, version := range []int16{1, 12} {
			name := fmt.Sprintf("n%d.v%d", node, version)
			conn := rig.Dial(t, s.BrokerAddress("a", node))
			// Metadata names a new topic's leaders before they can take a write, so the first answer has none.
			wantCodes(t, rig.Ask[*kmsg.MetadataResponse](conn, metadata(version, name)), kerr.LeaderNotAvailable)
			reply := rig.Ask[*kmsg.MetadataResponse](conn, metadata(version, name))
			wantCodes(t, reply)
			want(t, "partitions and retention", []string{fmt.Sprint(len(reply.Topics[0].Partitions)), s.config("a.dev."+name, "retention.ms")}, "4", "6000")
			s.AwaitLog("topic_change", name, "plan silver")
		}
	}
	send(t, s.client("a", kgo.AllowAutoTopicCreation()), "produced", "v")
	want(t, "retention", []string{s.config("a.dev.produced", "retention.ms")}, "6000")
}

func TestACreationAnswersForEachTopicAndExistenceComesFirst(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, seed("a.dev.Legacy"))
	for _, validateOnly := range []bool{true, false} {
		request := createTopics(1, "good", misnamed, "Legacy")
		request.ValidateOnly = validateOnly
		got := map[string]int16{}
		for _, topic := range rig.Ask[*kmsg.CreateTopicsResponse](s.Dial("a"), request).Topics {
			got[topic.Topic] = topic.ErrorCode
		}
		want(t, "codes", []string{fmt.Sprint(got)}, "map[BAD_name:44 Legacy:36 good:0]")
		want(t, "good and bad exist", []bool{s.exists("a.dev.good"), s.exists("a.dev." + misnamed)}, !validateOnly, false)
	}
	s.write("a.dev.Legacy", "v")
	want(t, "a misnamed topic's records", poll(t, s.client("a", kgo.ConsumeTopics("Legacy")), 1), "Legacy=v")
}

func TestClusterWideCallsAreForANamespaceThatSeesTheCluster(t *testing.T) {
	t.Parallel()
	stub := rig.StartStub(t, 0)
	g := rig.StartGateway(t, `
clusters: { main: { bootstrap: "`+stub.Address()+`" } }
namespaces: { a: { patterns: { topic: "a.{topic}" } }, rest: { scope: rest }, all: { scope: cluster } }
listeners: [{ $LISTEN_a, namespace: a }, { $LISTEN_rest, namespace: rest }, { $LISTEN_all, namespace: all }]`)
	for code, requests := range map[*kerr.Error][]kmsg.Request{
		kerr.SecurityDisabled: {
			&kmsg.DescribeACLsRequest{Version: 3},
			&kmsg.CreateACLsRequest{Version: 3, Creations: make([]kmsg.CreateACLsRequestCreation, 1)},
			&kmsg.DeleteACLsRequest{Version: 1, Filters: make([]kmsg.DeleteACLsRequestFilter, 1)},
		},
		kerr.ClusterAuthorizationFailed: {
			&kmsg.ElectLeadersRequest{Version: 2}, &kmsg.DescribeClientQuotasRequest{}, &kmsg.DescribeQuorumRequest{},
			&kmsg.AlterClientQuotasRequest{Entries: make([]kmsg.AlterClientQuotasRequestEntry, 1)},
			setConfig(kmsg.ConfigResourceTypeBroker, "log.retention.ms", "1", ""), describeConfigs(kmsg.ConfigResourceTypeBrokerLogger, "0"),
		},
	} {
		for _, request := range requests {
			for _, listener := range []string{"a", "rest"} {
				g.TakeDecisions()
				wantCodes(t, ask(g.Dial(listener), request), code)
				if listener == "a" {
					wantViolation(t, g, event.Refused, kmsg.Key(request.Key()), "namespace.scope", "")
				}
			}
			wantCodes(t, ask(g.Dial("all"), request))
			want(t, "requests at the broker", []int{len(stub.Seen(kmsg.Key(request.Key()), rig.RawClientID))}, 1)
		}
	}
}

// Sarama asks for them, with auto-creation on, while it waits for a coordinator.
func TestAskingForKafkasOwnTopicsCreatesNoCopyInTheNamespace(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, autoCreating()...)
	for _, name := range []string{"__consumer_offsets", "__transaction_state"} {
		wantCodes(t, ask(s.Dial("a"), metadata(12, name)), kerr.UnknownTopicOrPartition)
	}
	want(t, "the broker's topics", listing(rig.Dial(t, s.kafka.Bootstrap())))
}
