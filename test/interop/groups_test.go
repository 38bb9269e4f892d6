//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func shareConsumersAcknowledge(t *testing.T, s *sharedCluster) {
	a, b := &namespace{}, &namespace{}
	s.serve(t, "", a, b)
	for _, ns := range []*namespace{a, b} {
		s.createTopic(t, ns.physical("jobs"), 3, 1)
		first, second := numbered(ns.tenant+"-first", 30), numbered(ns.tenant+"-second", 30)
		s.write(t, ns.physical("jobs"), first)
		// Only if this reaches the physical group does the consumer start at the beginning.
		ns.tool(t, "ConfigCommand", "--alter --entity-type groups --entity-name g --add-config share.auto.offset.reset=earliest").MustRun(t)

		c := ns.connect(t, java)
		c.mustDo(request{Op: "join", Topic: "jobs", Group: "g", Protocol: "share"})
		c.read(values(first))
		c.awaitNames(request{Op: "groups"}, "g")
		contains(t, ns.tool(t, "consumer.group.ShareGroupCommand", "--describe --group g --members").MustRun(t), "jobs:")
		c.mustDo(request{Op: "leave"})

		// What had not been acknowledged would be delivered again.
		s.write(t, ns.physical("jobs"), second)
		c.mustDo(request{Op: "join", Topic: "jobs", Group: "g", Protocol: "share"})
		c.read(values(second))
		c.mustDo(request{Op: "leave"})
		contains(t, ns.tool(t, "consumer.group.ShareGroupCommand", "--describe --group g").MustRun(t), " jobs ")
	}
}

// The broker evaluates these over every tenant's topics. Each topic holds one record: its own logical name.
func regexesMatchAsOnAPrivateCluster(t *testing.T, s *sharedCluster) {
	legacy := s.tenant() + "-legacy"
	ns, neighbour := &namespace{settings: fmt.Sprintf("aliases: { topics: { ordnance: { name: %s } } }", legacy)}, &namespace{}
	s.serve(t, "", ns, neighbour)
	all := []string{"a", "ab", "b", "ORDERS", "orders", "x", "ordnance"}
	for _, topic := range all {
		physical := ns.physical(topic)
		if topic == "ordnance" {
			physical = legacy
		}
		s.createTopic(t, physical, 1, 1)
		s.write(t, physical, []record{{Value: topic}})
	}
	s.createTopic(t, neighbour.physical("orders"), 1, 1)
	s.write(t, neighbour.physical("orders"), []record{{Value: "the neighbour's"}})

	observer := ns.connect(t, franzGo)
	subscribe := func(c *client, group, regex string, want ...string) {
		t.Helper()
		c.mustDo(request{Op: "join", Group: group, Protocol: "consumer", Regex: regex})
		c.read(want)
		observer.awaitNames(request{Op: "assigned", Group: group, Protocol: "consumer"}, want...)
		if c.name == java { // The others rewrite the regex before they send it.
			described, err := (&kmsg.ConsumerGroupDescribeRequest{Groups: []string{group}}).RequestWith(t.Context(), harness.Client(t, ns.bootstrap))
			testkit.Must(t, err)
			if got := described.Groups[0].Members[0].SubscribedTopicRegex; got == nil || *got != regex {
				t.Errorf("the member of %s is not described with its regex %s", group, regex)
			}
		}
		c.mustDo(request{Op: "leave"})
	}
	c := ns.connect(t, java)
	subscribe(c, "all", ".*", all...)
	subscribe(c, "anchored", "^ord.*", "orders", "ordnance")
	subscribe(c, "either", "x|.*", all...)
	subscribe(c, "folded", "(?i)ORD.*", "ORDERS", "orders", "ordnance")
	subscribe(c, "grouped", "(^a)|(^b)", "a", "b")
	subscribe(ns.connect(t, librdkafka), librdkafka, "^ord.*", "orders", "ordnance")
	subscribe(ns.connect(t, franzGo), franzGo, "^ord.*", "orders", "ordnance")

	c.mustDo(request{Op: "join", Group: "unbalanced", Protocol: "consumer", Regex: "x)|(.*"})
	if _, err := c.do(request{Op: "poll", Count: 1}); !matches(err, "InvalidRegularExpression") {
		t.Errorf("an unbalanced regex: got %v, want InvalidRegularExpression", err)
	}
}
