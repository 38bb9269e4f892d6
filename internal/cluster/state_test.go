package cluster

import (
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

func newFakeAndClient(t *testing.T, login *snapshot.Login, options ...kfake.Opt) (*kfake.Cluster, *kgo.Client) {
	fake, err := kfake.NewCluster(append(options, kfake.AllowAutoTopicCreation())...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	client, err := NewClient(&snapshot.Cluster{Bootstrap: fake.ListenAddrs(), Upstream: snapshot.Upstream{SASL: login}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return fake, client
}

func TestReadTopicsSeparatesATopicsConfigsFromItsDefaultsAndCreatesNothing(t *testing.T) {
	_, client := newFakeAndClient(t, nil, kfake.BrokerConfigs(map[string]string{"log.retention.ms": "777"}))
	if _, err := kadm.NewClient(client).CreateTopic(t.Context(), 4, 2, map[string]*string{"retention.ms": kmsg.StringPtr("5")}, "orders"); err != nil {
		t.Fatal(err)
	}
	topics, err := ReadTopics(t.Context(), client, []string{"orders", "missing", "orders"})
	got := topics["orders"]
	if err != nil || len(topics) != 1 || got.Partitions != 4 || got.ReplicationFactor != 2 || !maps.Equal(got.Configs, map[string]string{"retention.ms": "5"}) ||
		got.Defaults["retention.ms"] != "777" || got.Defaults["cleanup.policy"] != "delete" {
		t.Errorf("got %+v, %v", topics, err)
	}
	if names, err := ListTopics(t.Context(), client); err != nil || len(names) != 1 {
		t.Errorf("the cluster has %q, %v", names, err)
	}
}

func TestALookUpFailsRatherThanCreateATopicOnAnOldBroker(t *testing.T) {
	old := kversion.Stable()
	old.SetMaxKeyVersion(kmsg.Metadata.Int16(), 3)
	fake, client := newFakeAndClient(t, nil, kfake.MaxVersions(old))
	if _, err := ReadTopics(t.Context(), client, []string{"missing"}); err == nil || fake.TopicInfo("missing") != nil {
		t.Errorf("got %v, and the topic is %+v", err, fake.TopicInfo("missing"))
	}
}

func TestADeniedLookUpIsNeverAbsent(t *testing.T) {
	_, client := newFakeAndClient(t, &snapshot.Login{Mechanism: "PLAIN", Username: "gateway", Password: "pw"},
		kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "root", "pw"), kfake.User("PLAIN", "gateway", "pw"), kfake.SeedTopics(1, "orders"))
	if topics, err := ReadTopics(t.Context(), client, []string{"orders"}); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("got %v, %v", topics, err)
	}
	if defaults, err := ReadDefaults(t.Context(), client, naming.Pattern{}); !errors.Is(err, kerr.ClusterAuthorizationFailed) {
		t.Errorf("got %v, %v", defaults, err)
	}
}

func TestATopicWhoseConfigsCannotBeReadIsNeverAbsent(t *testing.T) {
	for _, c := range []struct {
		code  *kerr.Error
		times int
		fails bool
	}{
		{kerr.UnknownTopicOrPartition, 2, false}, // a broker that has not heard of a new topic yet
		{kerr.UnknownTopicOrPartition, 100, true},
		{kerr.TopicAuthorizationFailed, 1, true},
	} {
		fake, client := newFakeAndClient(t, nil, kfake.SeedTopics(1, "orders"))
		fake.ControlKey(kmsg.DescribeConfigs.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
			fake.KeepControl()
			if req.(*kmsg.DescribeConfigsRequest).Resources[0].ResourceName != "orders" || c.times == 0 {
				return nil, nil, false
			}
			c.times--
			resp := req.ResponseKind().(*kmsg.DescribeConfigsResponse)
			resp.Resources = []kmsg.DescribeConfigsResponseResource{{ResourceName: "orders", ErrorCode: c.code.Code}}
			return resp, nil, true
		})
		if topics, err := ReadTopics(t.Context(), client, []string{"orders"}); errors.Is(err, c.code) != c.fails || (len(topics) == 0) != c.fails {
			t.Errorf("%s: got %v, %v", c.code.Message, topics, err)
		}
	}
}

func TestReadDefaultsPrefersTheControllersCountsToABrokers(t *testing.T) {
	for code, want := range map[*kerr.Error]Counts{nil: {5, 3}, kerr.TopicAuthorizationFailed: {7, 2}, kerr.InvalidReplicationFactor: {5, 0}} {
		fake, client := newFakeAndClient(t, nil, kfake.BrokerConfigs(map[string]string{"num.partitions": "7", "default.replication.factor": "2"}))
		fake.ControlKey(kmsg.CreateTopics.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
			fake.KeepControl()
			create, reply := req.(*kmsg.CreateTopicsRequest), req.ResponseKind().(*kmsg.CreateTopicsResponse)
			if !create.ValidateOnly {
				t.Error("the probe would create a topic")
			}
			reply.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: create.Topics[0].Topic, NumPartitions: 5, ReplicationFactor: 3}}
			if code != nil && create.Topics[0].ReplicationFactor == -1 {
				reply.Topics[0].ErrorCode = code.Code
			}
			return reply, nil, true
		})
		d, err := ReadDefaults(t.Context(), client, naming.Pattern{})
		if d.Counts != want || err != nil || d.Configs["max.message.bytes"] == "" {
			t.Errorf("%v: got %+v, %v; want %v", code, d, err, want)
		}
	}
}

func TestBrokerSettingsBecomeTopicKeysByPrecedenceAndUnit(t *testing.T) {
	for want, settings := range map[string]map[string]string{
		"map[retention.ms:7200000]":       {"log.retention.hours": "2", "log.dirs": "/data"},
		"map[retention.ms:180000]":        {"log.retention.hours": "2", "log.retention.minutes": "3"},
		"map[retention.ms:4]":             {"log.retention.hours": "2", "log.retention.minutes": "3", "log.retention.ms": "4"},
		"map[retention.ms:-1]":            {"log.retention.hours": "-1"},
		"map[min.compaction.lag.ms:9]":    {"log.cleaner.min.compaction.lag.ms": "9"},
		"map[segment.ms:3600000000]":      {"log.roll.hours": "1000"},
		"map[cleanup.policy:compact]":     {"log.cleanup.policy": "compact"},
		"map[max.message.bytes:12345678]": {"message.max.bytes": "12345678"},
	} {
		defaults := topicDefaults(settings)
		for fixed := range topicDefaults(nil) {
			delete(defaults, fixed)
		}
		if got := fmt.Sprint(defaults); got != want {
			t.Errorf("%v: got %s, want %s", settings, got, want)
		}
	}
}
