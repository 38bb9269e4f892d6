//go:build interop

package interop

import "testing"

const clientPolicies = `
policies:
  ids: { clients: { id: { prefix: shop- } } }
  ancient: { clients: { min_versions: { apache-kafka-java: "1.0", confluent-kafka-python: "1.0", kgo: "1.0" } } }
  future: { clients: { min_versions: { apache-kafka-java: "99", confluent-kafka-python: "99", kgo: "99" } } }
  committed: { consume: { isolation: read_committed } }
`

const topicRefused = `(?i)topic.?authorization|not authorized to access topics`

func rulesOnClientsReachTheApplication(t *testing.T, s *sharedCluster) {
	forEach(t, []string{java, librdkafka, franzGo}, func(t *testing.T, name string) {
		byID, byVersion := &namespace{settings: "policies: [ids]"}, &namespace{settings: "policies: [future]"}
		byLevel := &namespace{settings: "policies: [ancient, committed]"}
		gateway := s.serve(t, clientPolicies, byID, byVersion, byLevel)
		connect := func(ns *namespace) *client {
			s.createTopic(t, ns.physical("orders"), 1, 1)
			c := ns.connect(t, name)
			c.awaitNames(request{Op: "topics"}, "orders")
			return c
		}
		refused := func(c *client, want string, steps ...request) {
			t.Helper()
			err := c.firstError(steps)
			t.Log(err)
			if !matches(err, want) {
				t.Errorf("want an error like %s", want)
			}
		}
		producer, send := request{Op: "producer", Idempotent: true}, request{Op: "send", Topic: "orders", Records: numbered("value", 1)}
		join, poll := request{Op: "join", Topic: "orders", Group: "g"}, request{Op: "poll", Count: 1}

		for ns, reason := range map[*namespace]string{byID: `must start with "shop-"`, byVersion: "must be of version 99 or later"} {
			c := connect(ns)
			if name != java { // the others show only the code
				reason = policyViolation
			}
			refused(c, reason, producer, send)
			refused(c, groupRefused, join, poll)
			if len(s.stored(t, ns.physical("orders"))) > 0 {
				t.Error("a refused record reached the broker")
			}
		}

		c := connect(byLevel)
		if err := c.firstError([]request{producer, send, join, poll, {Op: "leave"}}); err != nil {
			t.Fatalf("a client that keeps the rules: %v", err)
		}
		join.Group, join.Configs = "h", map[string]string{"isolation.level": "read_uncommitted"}
		refused(c, topicRefused, join, poll)

		for _, rule := range []string{"clients.id.prefix", "clients.min_versions", "consume.isolation"} {
			if gateway.Metric(t, "topicwarden_violations_total", `rule="`+rule+`"`) == 0 {
				t.Errorf("no violation of %s was counted", rule)
			}
		}
	})
}
