package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// startACLs returns a replica's ACLs once it follows the topic, and an admin client of the cluster.
func startACLs(t *testing.T, checkGap time.Duration) (*ACLs, *kadm.Client) {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	testkit.Must(t, err)
	t.Cleanup(kafka.Close)
	c, err := cluster.New(&snapshot.Cluster{Bootstrap: kafka.ListenAddrs(), Store: "store"}, nil, nil, zerolog.Nop(), nil)
	testkit.Must(t, err)
	defer c.Close()
	a, err := newACLs(c, zerolog.Nop())
	testkit.Must(t, err)
	t.Cleanup(a.topic.client.Close)
	a.topic.checkGap = checkGap
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { a.topic.run(t.Context()) })
	testkit.Eventually(t, a.Health)
	return a, kadm.NewClient(a.topic.client)
}

func TestNoChangeIsLostInAPartitionThatWasAdded(t *testing.T) {
	t.Parallel()
	a, admin := startACLs(t, time.Hour)
	grown, err := admin.CreatePartitions(t.Context(), 7, a.topic.name)
	testkit.Must(t, errors.Join(err, grown.Error()))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for i := range 10 {
		denial := access.ACL{
			Type: access.Topic, Name: fmt.Sprint(i), Pattern: kmsg.ACLResourcePatternTypeLiteral,
			Principal: "User:app", Host: "*", Operation: access.Read, Permission: kmsg.ACLPermissionTypeDeny,
		}
		testkit.Must(t, a.Add(ctx, "shop", []access.ACL{denial}, "ci"))
		if stored, err := a.Of("shop"); !stored.Has(denial) {
			t.Fatalf("%s was answered, and is not in force: %v", denial, err)
		}
	}
}

func TestARunningReplicaNoticesSettingsThatWouldLoseACLs(t *testing.T) {
	t.Parallel()
	a, admin := startACLs(t, time.Millisecond)
	setPolicy := func(policy string) {
		_, err := admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: &policy}}, a.topic.name)
		testkit.Must(t, err)
	}
	setPolicy("delete")
	testkit.Await(t, "the alarm", func() bool { return errors.Is(a.Health(), errUnsafe) })
	if err := a.CatchUp(t.Context()); !errors.Is(err, errUnsafe) {
		t.Errorf("a change would go ahead: %v", err)
	}
	setPolicy("compact")
	testkit.Eventually(t, a.Health)
}
