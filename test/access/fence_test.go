package access

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// waysToOrders are the names by which each namespace reaches the topic shop-orders.
func waysToOrders() map[string]string {
	return map[string]string{"shop": "orders", "stats": "sales", "old": "o", "all": "shop-orders"}
}

func commit(c *rig.Raw, group, topic string) int16 {
	return rig.Ask[*kmsg.OffsetCommitResponse](c, &kmsg.OffsetCommitRequest{
		Version: 8, Group: group, Generation: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{}}}},
	}).Topics[0].Partitions[0].ErrorCode
}

func idOf(c *rig.Raw, topic string) [16]byte {
	return rig.Ask[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}).Topics[0].TopicID
}

func TestAFenceOnWritesHoldsWhicheverNamespaceReachesTheTopic(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, "fence: writes, "+sharesForWriting)
	for namespace, topic := range waysToOrders() {
		c := n.connect(namespace)
		wantCode(t, namespace+" writes", write(c, topic), kerr.NotEnoughReplicas)
		byID := rig.Produce("", 1)
		byID.Version, byID.Topics[0].TopicID = 13, idOf(c, topic)
		wantCode(t, namespace+" writes by id", rig.Ask[*kmsg.ProduceResponse](c, byID).Topics[0].Partitions[0].ErrorCode, kerr.NotEnoughReplicas)
		for change, code := range changeTopic(c, topic) {
			wantCode(t, namespace+": "+change, code, kerr.RequestTimedOut)
		}
		wantCode(t, namespace+" reads", read(c, topic), nil)
		wantCode(t, namespace+" commits", commit(c, "g", topic), nil)
	}
	wantCode(t, "another's topic", write(n.connect("stats"), "own"), nil)

	shop := n.connect("shop")
	firstUse := &kmsg.MetadataRequest{Version: 9, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("new")}}}
	wantCode(t, "auto-creation", rig.Ask[*kmsg.MetadataResponse](shop, firstUse).Topics[0].ErrorCode, kerr.LeaderNotAvailable)
	wantTexts(t, "topics", listTopics(shop), "orders")
}

func TestAFenceOnAllEndsOpenFetchSessions(t *testing.T) {
	t.Parallel()
	for namespace, topic := range waysToOrders() {
		n := startNeighbours(t, sharesForWriting)
		c, full, next := n.connect(namespace), rig.Fetch("", 100), kmsg.NewPtrFetchRequest()
		full.Version, full.SessionEpoch, full.Topics[0].TopicID = 13, 0, idOf(c, topic)
		next.Version, next.SessionID, next.SessionEpoch = 13, rig.Ask[*kmsg.FetchResponse](c, full).SessionID, 1
		wantCode(t, namespace+" in the session", rig.Ask[*kmsg.FetchResponse](c, next).ErrorCode, nil)

		n.reload("fence: all, " + sharesForWriting)
		next.SessionEpoch++
		wantCode(t, namespace+" after the reload", rig.Ask[*kmsg.FetchResponse](c, next).ErrorCode, kerr.FetchSessionIDNotFound)
		wantCode(t, namespace+" afresh", rig.Ask[*kmsg.FetchResponse](c, full).Topics[0].Partitions[0].ErrorCode, kerr.NotLeaderForPartition)
		wantCode(t, namespace+" by name", read(c, topic), kerr.NotLeaderForPartition)
	}
}

func TestAFenceOnAllStopsGroupsAndNewTransactions(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, sharesForWriting)
	shop := n.connect("shop")
	begin := &kmsg.InitProducerIDRequest{Version: 2, TransactionalID: new("tx"), TransactionTimeoutMillis: 60_000}
	producer := rig.Ask[*kmsg.InitProducerIDResponse](shop, begin)
	add := &kmsg.AddPartitionsToTxnRequest{
		TransactionalID: "tx", ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: "orders", Partitions: []int32{0}}},
	}
	addPartition := func() int16 {
		return rig.Ask[*kmsg.AddPartitionsToTxnResponse](shop, add).Topics[0].Partitions[0].ErrorCode
	}
	wantCode(t, "a transaction", addPartition(), nil)
	wantCode(t, "a commit", commit(shop, "g", "orders"), nil)

	n.reload("fence: all, " + sharesForWriting)
	wantCode(t, "a commit", commit(shop, "g", "orders"), kerr.CoordinatorLoadInProgress)
	wantCode(t, "through an alias", commit(n.connect("old"), "g", "o"), kerr.CoordinatorLoadInProgress)
	wantCode(t, "by the physical id", commit(n.connect("all"), "shop-g", "shop-orders"), kerr.CoordinatorLoadInProgress)
	wantCode(t, "another's group", commit(n.connect("stats"), "g", "sales"), nil)
	wantCode(t, "a heartbeat", rig.Ask[*kmsg.HeartbeatResponse](shop, &kmsg.HeartbeatRequest{Group: "g"}).ErrorCode, kerr.CoordinatorNotAvailable)
	wantCode(t, "describing", rig.Ask[*kmsg.DescribeGroupsResponse](shop, &kmsg.DescribeGroupsRequest{Groups: []string{"g"}}).Groups[0].ErrorCode, nil)
	wantCode(t, "more of the transaction", addPartition(), kerr.CoordinatorLoadInProgress)
	wantCode(t, "a new producer", rig.Ask[*kmsg.InitProducerIDResponse](shop, begin).ErrorCode, kerr.CoordinatorLoadInProgress)
	end := &kmsg.EndTxnRequest{TransactionalID: "tx", ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Commit: true}
	wantCode(t, "ending it", rig.Ask[*kmsg.EndTxnResponse](shop, end).ErrorCode, nil)
}

func TestNoBatchOvertakesOneThatAFenceTurnedBack(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, "fence: writes, "+sharesForWriting)
	shop, idle := n.connect("shop"), n.connect("shop")
	wantCode(t, "the first batch", write(shop, "orders"), kerr.NotEnoughReplicas)
	wantCode(t, "a read", read(idle, "orders"), nil)

	// Before version 8 a whole request is refused, so the other topic's batch is turned back too.
	stats, mixed := n.connect("stats"), rig.Produce("sales", 1)
	mixed.Version, mixed.Topics = 7, append(mixed.Topics, rig.Produce("own", 1).Topics...)
	wantCode(t, "beside a fenced batch", rig.Ask[*kmsg.ProduceResponse](stats, mixed).Topics[1].Partitions[0].ErrorCode, kerr.NotEnoughReplicas)
	stats.WantClosed()

	n.reload(sharesForWriting)
	wantCode(t, "the batch that was on its way", write(shop, "orders"), kerr.NotEnoughReplicas)
	shop.WantClosed()
	first := rig.Ask[*kmsg.ProduceResponse](idle, rig.Produce("orders", 1)).Topics[0].Partitions[0]
	if first.ErrorCode != 0 || first.BaseOffset != 0 {
		t.Errorf("the first write after the fence: %+v", first)
	}
}
