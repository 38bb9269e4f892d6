package access

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const writesOrders = `{ principals: ["{tenant}-app"], role: producer, topics: [orders] }`

func TestACLsStayInTheirNamespaceAndReachEveryReplica(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-orders", "b-orders"))
	config := settings(t, kafka.Bootstrap(), "")
	first, second := rig.StartGateway(t, config), rig.StartGateway(t, config)
	wantCode(t, "create", create(logIn(t, first, "a-admin"), allow("*", access.Write, "orders"), deny("a-admin", access.All, "*")), nil)
	wantCode(t, "a write on the same replica", write(logIn(t, first, "a-app"), "orders"), nil)
	admin, app := logIn(t, second, "a-admin"), logIn(t, second, "a-app")
	wantTexts(t, "a's ACLs", listACLs(admin), "User:* orders", "User:a-admin *")
	wantCode(t, "a write on the other", write(app, "orders"), nil)
	wantCode(t, "a denied admin", write(admin, "orders"), kerr.TopicAuthorizationFailed)

	neighbour := logIn(t, second, "b-admin")
	wantTexts(t, "b's ACLs", listACLs(neighbour))
	wantCode(t, "a write in b", write(logIn(t, second, "b-app"), "orders"), kerr.TopicAuthorizationFailed)
	if deleted := deleteAll(neighbour); len(deleted.MatchingACLs) > 0 {
		t.Errorf("b deleted %+v", deleted)
	}

	first.Restart()
	first.AwaitReady()
	if deleted := deleteAll(logIn(t, first, "a-admin")); len(deleted.MatchingACLs) != 2 {
		t.Errorf("after a restart, a deleted %+v", deleted)
	}
	testkit.Await(t, "the other replica refuses the write", func() bool { return write(app, "orders") == kerr.TopicAuthorizationFailed.Code })
	first.AwaitLog("acl_change", "deleted: ALLOW", "a-admin")
}

func TestANamespaceHasALimitOfACLs(t *testing.T) {
	t.Parallel()
	g := rig.StartGateway(t, settings(t, rig.StartKafka(t).Bootstrap(), ""))
	admin := logIn(t, g, "a-admin")
	var acls []kmsg.CreateACLsRequestCreation
	for i := range access.MaxACLs {
		acls = append(acls, allow("a-app", access.Read, fmt.Sprint(i)))
		if len(acls) == 1000 {
			wantCode(t, "up to the limit", create(admin, acls...), nil)
			acls = nil
		}
	}
	wantCode(t, "one that exists", create(admin, allow("a-app", access.Read, "0")), nil)
	wantCode(t, "one more", create(admin, allow("a-app", access.Read, "more")), kerr.PolicyViolation)
	wantCode(t, "the neighbour's", create(logIn(t, g, "b-admin"), allow("b-app", access.Read, "more")), nil)
}

func TestTheTextOfListedACLsIsChargedToTheBudget(t *testing.T) {
	t.Parallel()
	g := rig.StartGateway(t, settings(t, rig.StartKafka(t).Bootstrap(), ""))
	long := strings.Repeat("x", 1000)
	acls := slices.Repeat([]kmsg.CreateACLsRequestCreation{allow(long, access.Read, "")}, 250)
	for i := range acls {
		acls[i].ResourceName, acls[i].Host = fmt.Sprint(i, long), long
	}
	admin := logIn(t, g, "a-admin")
	wantCode(t, "create", create(admin, acls...), nil)
	// Each filter lists them all again, and the client does not read the 15 MB.
	admin.Send(&kmsg.DeleteACLsRequest{Version: 3, Filters: slices.Repeat([]kmsg.DeleteACLsRequestFilter{everyACL()}, 20)})
	testkit.Await(t, "the reply is charged", func() bool { return g.Status().BufferBytes > 15e6 })
}

func TestNoNamespaceReachesTheStore(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-orders"))
	all := rig.StartGateway(t, settings(t, kafka.Bootstrap(), "")).Dial("all")
	wantTexts(t, "topics", listTopics(all), "a-orders")
	wantCode(t, "a write", write(all, aclTopic), kerr.TopicAuthorizationFailed)
	stored := rig.Ask[*kmsg.MetadataResponse](rig.Dial(t, kafka.Bootstrap()), &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: new(aclTopic)}}})
	id := stored.Topics[0].TopicID
	fetch := rig.Fetch("", 100)
	fetch.Version, fetch.Topics[0].TopicID = 13, id
	wantCode(t, "a fetch by id", rig.Ask[*kmsg.FetchResponse](all, fetch).Topics[0].Partitions[0].ErrorCode, kerr.UnknownTopicID)
	deletion := &kmsg.DeleteTopicsRequest{Version: 6, Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: id}}}
	wantCode(t, "a deletion by id", rig.Ask[*kmsg.DeleteTopicsResponse](all, deletion).Topics[0].ErrorCode, kerr.UnknownTopicID)
	wantCode(t, "other administration", rig.Ask[*kmsg.DescribeClientQuotasResponse](all, &kmsg.DescribeClientQuotasRequest{}).ErrorCode, nil)
}

func TestADenyOutlivesTheLossOfTheTopic(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-orders"))
	config := settings(t, kafka.Bootstrap(), writesOrders)
	g := rig.StartGateway(t, config)
	admin, app := logIn(t, g, "a-admin"), logIn(t, g, "a-app")
	wantCode(t, "create", create(admin, deny("a-app", access.Write, "orders")), nil)
	direct(t, kafka.Bootstrap(), &kmsg.DeleteTopicsRequest{TopicNames: []string{aclTopic}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: new(aclTopic)}}})
	g.AwaitLog(`"level":"error"`, "it is gone")
	if slices.Contains(listTopics(rig.Dial(t, kafka.Bootstrap())), aclTopic) {
		t.Error("the replica has made the topic anew")
	}

	rig.StartGateway(t, config) // which makes an empty one
	// Other settings for the cluster make a new store, which must start with what the old one knew.
	testkit.Must(t, g.Reload(g.Parse(strings.Replace(config, kafka.Bootstrap(), kafka.Bootstrap()+","+kafka.Bootstrap(), 1))))
	g.AwaitLog(`"level":"error"`, "another id")
	wantCode(t, "the denied write", write(app, "orders"), kerr.TopicAuthorizationFailed)
	wantCode(t, "a change", create(admin, allow("a-app", access.Read, "orders")), kerr.RequestTimedOut)
	wantTexts(t, "ACLs", listACLs(admin), "User:a-app orders")
	if g.Status().Clusters[0].StoreUp {
		t.Error("the store counts as up")
	}
}

func TestATopicThatWouldLoseACLsIsNotUsed(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-orders", aclTopic))
	g := rig.LaunchGateway(t, settings(t, kafka.Bootstrap(), writesOrders))
	g.AwaitLog(`"level":"error"`, "cleanup.policy", "must be compact")
	testkit.Await(t, "readiness names the store", func() bool { return strings.Contains(fmt.Sprint(g.Ready()), "store") })
	wantTexts(t, "a namespace without access", listTopics(g.Dial("all")), "a-orders")
	app := logIn(t, g, "a-app")
	app.Send(rig.Produce("orders", 1))
	app.WantClosed()
	g.AwaitClose(event.StoreUnavailable)
}

func TestAnUnreadableRecordStopsItsNamespaceUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-orders", "b-orders"))
	g := rig.StartGateway(t, settings(t, kafka.Bootstrap(), writesOrders))
	producer := rig.Client(t, kafka.Bootstrap(), kgo.DefaultProduceTopic(aclTopic))
	key := []byte(`{"version":2,"namespace":"a-{topic} a-{group} a-{transactional.id}"}`)
	testkit.Must(t, producer.ProduceSync(t.Context(), kgo.KeySliceRecord(key, []byte("{}"))).FirstErr())
	g.AwaitLog("offset 0", "null value")
	app := logIn(t, g, "a-app")
	app.Send(rig.Produce("orders", 1))
	app.WantClosed()
	wantCode(t, "the neighbour", write(logIn(t, g, "b-app"), "orders"), nil)

	testkit.Must(t, producer.ProduceSync(t.Context(), kgo.KeySliceRecord(key, nil)).FirstErr())
	testkit.Await(t, "the store is up", func() bool { return g.Status().Clusters[0].StoreUp })
	wantCode(t, "after the removal", write(logIn(t, g, "a-app"), "orders"), nil)
}
