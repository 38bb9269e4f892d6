//go:build interop

package interop

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/test/internal/harness"
)

const houseStyle = `
policies:
  house-style:
    naming: { pattern: '\w+\.\w+' }
    groups: { pattern: '[a-z]+' }
    transactional_ids: { pattern: '[a-z]+' }
`

// Each client has its own words for an error code.
const (
	policyViolation = `(?i)policy.?violation|do not satisfy the configured policy`
	invalidTopic    = `(?i)invalid.?topic`
	groupRefused    = `(?i)group.?authorization|not authorized to access (this )?group|Failed to find group coordinator`
	idRefused       = `(?i)transactional.?id.?authorization|Failed to find group coordinator`
)

func matches(err error, pattern string) bool {
	return err != nil && regexp.MustCompile(pattern).MatchString(err.Error())
}

func isPolicyViolation(err error) bool { return matches(err, policyViolation) }

// A client that retried a refusal would end in a timeout, not in the refusal's error.
func refusalsReachTheApplication(t *testing.T, s *sharedCluster) {
	forEach(t, libraries(), func(t *testing.T, name string) {
		ns := &namespace{settings: "policies: [house-style]"}
		gateway := s.serve(t, houseStyle, ns)
		s.createTopic(t, ns.physical("misnamed"), 1, 1)
		s.createTopic(t, ns.physical("well.named"), 1, 1)
		c := ns.connect(t, name)
		c.awaitNames(request{Op: "topics"}, "misnamed", "well.named")

		refused := func(culprit, want string, showsReason bool, steps ...request) {
			t.Helper()
			start := time.Now()
			err := c.firstError(steps)
			t.Logf("%s, after %s: %v", culprit, time.Since(start).Round(time.Millisecond), err)
			if !matches(err, want) {
				t.Errorf("%s: want an error like %s", culprit, want)
			}
			if showsReason && !matches(err, `policy house-style: .*"`+culprit+`" must match`) {
				t.Errorf("%s: the error lacks the reason", culprit)
			}
			gateway.AwaitOutput(t, `\"`+culprit+`\" must match`)
		}
		producer := request{Op: "producer", Idempotent: true}
		one := numbered("value", 1)

		refused("unborn", policyViolation, name != kafkaJS, request{Op: "create", Topic: "unborn", Partitions: 1})
		refused("missing", invalidTopic, false, producer, request{Op: "send", Topic: "missing", Records: one})
		refused("misnamed", policyViolation, name == java || name == kafkaPython, producer, request{Op: "send", Topic: "misnamed", Records: one})
		if sent := ns.traffic().produces; sent != 1 {
			t.Errorf("the client sent %d Produce requests for one refused record", sent)
		}
		refused("Tx1", idRefused, name == librdkafka, request{Op: "producer", Idempotent: true, TransactionalID: "Tx1"}, request{Op: "begin"})
		refused("Group1", groupRefused, name == librdkafka, request{Op: "join", Topic: "well.named", Group: "Group1"}, request{Op: "poll", Count: 1})

		if s.hasTopic(t, ns.physical("unborn")) || s.hasTopic(t, ns.physical("missing")) || len(s.stored(t, ns.physical("misnamed"))) > 0 {
			t.Error("something that was refused reached the broker")
		}
		if counted := gateway.Metric(t, "topicwarden_violations_total", `policy="house-style"`); counted < 5 {
			t.Errorf("%v violations were counted, want at least 5", counted)
		}
	})
}

func (c *client) firstError(steps []request) error {
	for _, step := range steps {
		var err error
		if step.Op == "send" {
			err = c.trySend(step)
		} else {
			_, err = c.do(step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func aPlanWinsOverTheClient(t *testing.T, s *sharedCluster) {
	ns := &namespace{settings: "policies: [planned]"}
	s.serve(t, `
plans: plans.yaml
policies:
  planned:
    plans: { assign: { "*": silver } }
`, ns)
	c := ns.connect(t, java)
	c.mustDo(request{Op: "create", Topic: "asked", Partitions: 1, Configs: map[string]string{"retention.ms": "999999", "max.message.bytes": "9999999"}})
	c.mustDo(request{Op: "producer", Idempotent: true})
	c.send("automatic", numbered("value", 1))

	for _, topic := range []string{"asked", "automatic"} {
		harness.Eventually(t, func() error {
			configs, err := topicConfigs(t.Context(), s.admin, ns.physical(topic))
			if err == nil && (configs["retention.ms"] != "6000" || configs["max.message.bytes"] != "524294") {
				err = fmt.Errorf("%s has retention.ms %s and max.message.bytes %s", topic, configs["retention.ms"], configs["max.message.bytes"])
			}
			return err
		})
	}

	large := []record{{Value: strings.Repeat("x", 600_000)}}
	if err := c.trySend(request{Topic: "automatic", Records: large}); !matches(err, `RecordTooLargeException.*silver`) {
		t.Errorf("a record above the plan's limit: got %v, want RecordTooLargeException naming the plan", err)
	}
}
