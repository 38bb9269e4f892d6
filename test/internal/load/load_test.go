package load_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/load"
)

func start(t *testing.T) (*kfake.Cluster, load.Endpoint) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "a"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster, load.Endpoint{Address: cluster.ListenAddrs()[0]}
}

func run(e load.Endpoint, spec load.Spec) (load.Result, error) {
	spec.Topics, spec.Connections = []string{"a"}, 2
	session, err := load.Open(e, spec)
	if err != nil {
		return load.Result{}, err
	}
	defer session.Close()
	return session.Run(10 * time.Millisecond)
}

func TestARunCountsWhatTheBrokerStoredAndServed(t *testing.T) {
	cluster, endpoint := start(t)
	produced, err := run(endpoint, load.Spec{API: kmsg.Produce, Bytes: 100, InFlight: 5})
	// Open makes one more request on each connection.
	if stored := cluster.PartitionInfo("a", 0).HighWatermark; err != nil || stored != int64(produced.Requests+2) || produced.Bytes != 100*produced.Requests {
		t.Fatalf("%+v, error %v; the broker has %d records", produced, err, stored)
	}
	for _, byID := range []bool{false, true} {
		fetched, err := run(endpoint, load.Spec{API: kmsg.Fetch, Bytes: 500, InFlight: 1, ByID: byID})
		if err != nil || fetched.Bytes == 0 || len(fetched.RoundTrips) != fetched.Requests {
			t.Errorf("by id %v: %+v, error %v", byID, fetched, err)
		}
	}
}

func TestARunFailsOnAnErrorInAReply(t *testing.T) {
	cluster, endpoint := start(t)
	requests := 0
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if requests++; requests <= 2 {
			return nil, nil, false
		}
		reply := request.ResponseKind().(*kmsg.ProduceResponse)
		reply.Topics = []kmsg.ProduceResponseTopic{{Topic: "a", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.PolicyViolation.Code}}}}
		return reply, nil, true
	})
	if _, err := run(endpoint, load.Spec{API: kmsg.Produce, Bytes: 100, InFlight: 1}); !errors.Is(err, kerr.PolicyViolation) {
		t.Errorf("got %v", err)
	}
}

func TestAFetchThatBringsNoRecordsFails(t *testing.T) {
	_, endpoint := start(t)
	if _, err := run(endpoint, load.Spec{API: kmsg.Fetch, Bytes: 500, InFlight: 1}); err == nil || !strings.Contains(err.Error(), "has 0 bytes") {
		t.Errorf("got %v", err)
	}
}

func TestAMemberCommitsToItsOwnGroup(t *testing.T) {
	_, endpoint := start(t)
	if result, err := run(endpoint, load.Spec{API: kmsg.OffsetCommit, InFlight: 1}); err != nil || result.Requests == 0 {
		t.Errorf("%+v, error %v", result, err)
	}
}

func TestAHeartbeatThatIsRefusedFails(t *testing.T) {
	cluster, endpoint := start(t)
	cluster.ControlKey(kmsg.Heartbeat.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.HeartbeatResponse{Version: request.GetVersion(), ErrorCode: kerr.UnknownMemberID.Code}, nil, true
	})
	if _, err := load.Open(endpoint, load.Spec{API: kmsg.Heartbeat, Connections: 1}); !errors.Is(err, kerr.UnknownMemberID) {
		t.Errorf("got %v", err)
	}
}

func TestAMixedConsumerReadsEachBatchOnce(t *testing.T) {
	cluster, endpoint := start(t)
	mixed, err := load.OpenMixed(endpoint, []string{"a"}, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer mixed.Close()
	result, err := mixed.Run(300 * time.Millisecond)
	// A batch is one record of 1 KiB, and a little more.
	if stored := cluster.PartitionInfo("a", 0).HighWatermark; err != nil || result.Bytes == 0 || int64(result.Bytes>>10) > stored {
		t.Errorf("%+v, error %v; the broker has %d records", result, err, stored)
	}
}
