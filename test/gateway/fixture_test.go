package gateway

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const (
	houseStyle = `naming: { pattern: '[a-z0-9.-]+' }`
	misnamed   = "BAD_name"
)

// setting varies the usual configuration: namespaces a and b on listeners of those names, with the prefixes a.dev.
// and b.dev., and the policy p on a alone.
type setting struct {
	namespace string // more keys of a
	policy    string // default: houseStyle
	more      string // top-level lines
}

func (s setting) on(bootstrap string) string {
	return fmt.Sprintf(`
clusters: { main: { bootstrap: "%s", patterns: { topic: "{tenant}.{environment}.{topic}" } } }
namespaces:
  a: { tenant: a, environment: dev, policies: [p], %s }
  b: { tenant: b, environment: dev }
listeners: [{ $LISTEN_a, namespace: a }, { $LISTEN_b, namespace: b }]
policies: { p: { %s } }
%s`, bootstrap, s.namespace, cmp.Or(s.policy, houseStyle), s.more)
}

// fixture is a gateway over kfake.
type fixture struct {
	*rig.Gateway
	t     *testing.T
	kafka rig.Kafka
}

// overKafka starts kfake, and a gateway in front of it.
func overKafka(t *testing.T, s setting, options ...kfake.Opt) fixture {
	t.Helper()
	kafka := rig.StartKafka(t, options...)
	return fixture{rig.StartGateway(t, s.on(kafka.Bootstrap())), t, kafka}
}

// overStub starts a scripted broker with these physical topics, and a gateway in front of it.
func overStub(t *testing.T, s setting, topics ...string) (*rig.Gateway, *rig.Stub) {
	t.Helper()
	stub := rig.StartStub(t, 0, topics...)
	return rig.StartGateway(t, s.on(stub.Address())), stub
}

// seed gives kfake topics of one partition.
func seed(physical ...string) kfake.Opt { return kfake.SeedTopics(1, physical...) }

func autoCreating(more ...kfake.Opt) []kfake.Opt {
	return append(more, kfake.AllowAutoTopicCreation(), kfake.BrokerConfigs(map[string]string{"auto.create.topics.enable": "true"}))
}

func (s fixture) id(physical string) [16]byte { return s.kafka.TopicInfo(physical).TopicID }

func (s fixture) exists(physical string) bool { return s.kafka.TopicInfo(physical) != nil }

// stored counts a topic's records.
func (s fixture) stored(physical string) (records int) {
	for _, p := range s.kafka.PartitionInfos(physical) {
		records += int(p.HighWatermark - p.LogStartOffset)
	}
	return records
}

func (s fixture) client(listener string, options ...kgo.Opt) *kgo.Client {
	return rig.Client(s.t, s.Address(listener), options...)
}

// write stores values directly on the brokers.
func (s fixture) write(physical string, values ...string) {
	s.t.Helper()
	client := rig.Client(s.t, s.kafka.Bootstrap(), kgo.ProducerBatchCompression(kgo.NoCompression()))
	defer client.Close()
	send(s.t, client, physical, values...)
}

// timeoutContext ends after testkit.Timeout, or with the test.
func timeoutContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Timeout)
	t.Cleanup(cancel)
	return ctx
}

func send(t *testing.T, client *kgo.Client, topic string, values ...string) {
	t.Helper()
	for _, value := range values {
		testkit.Must(t, client.ProduceSync(timeoutContext(t), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
	}
}

// poll reads at least n records, and returns them sorted, as topic=value.
func poll(t *testing.T, client *kgo.Client, n int) (got []string) {
	t.Helper()
	for ctx := timeoutContext(t); len(got) < n; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("after %q: %v", got, err)
		}
		fetches.EachRecord(func(r *kgo.Record) { got = append(got, r.Topic+"="+string(r.Value)) })
	}
	slices.Sort(got)
	return got
}

func want[T comparable](t *testing.T, what string, got []T, expected ...T) {
	t.Helper()
	if !slices.Equal(got, expected) {
		t.Errorf("%s: got %v, want %v", what, got, expected)
	}
}

// wantCodes checks every error code of a reply that is not zero, in order.
func wantCodes(t *testing.T, reply kmsg.Response, expected ...*kerr.Error) {
	t.Helper()
	var names []string
	for _, e := range expected {
		names = append(names, e.Message)
	}
	want(t, fmt.Sprintf("%s v%d %q", kmsg.NameForKey(reply.Key()), reply.GetVersion(), texts(reply, "ErrorMessage")), codes(reply), names...)
}

// codes returns a reply's error codes that are not zero, in order.
func codes(reply kmsg.Response) (names []string) {
	eachField(reflect.ValueOf(reply), func(name string, v reflect.Value) {
		if name == "ErrorCode" && v.Int() != 0 {
			names = append(names, kerr.TypedErrorForCode(int16(v.Int())).Message)
		}
	})
	return names
}

// texts collects, sorted, the strings that are not empty in the fields of those names, at any depth.
func texts[Message interface{ Key() int16 }](message Message, fields ...string) (found []string) {
	eachField(reflect.ValueOf(message), func(name string, v reflect.Value) {
		if v.Kind() == reflect.String && v.Len() > 0 && slices.Contains(fields, name) {
			found = append(found, v.String())
		}
	})
	slices.Sort(found)
	return found
}

// eachField visits each number and string of a message, under the name of the field that holds or lists it.
func eachField(message reflect.Value, visit func(string, reflect.Value)) {
	var walk func(string, reflect.Value)
	walk = func(name string, v reflect.Value) {
		switch v = reflect.Indirect(v); {
		case !v.IsValid() || name == "UnknownTags":
		case v.Kind() == reflect.Struct:
			for field, value := range v.Fields() {
				walk(field.Name, value)
			}
		case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
			for _, item := range v.Seq2() {
				walk(name, item)
			}
		default:
			visit(name, v)
		}
	}
	walk("", message)
}

// wantViolation checks the one decision since the last check, and its log line.
func wantViolation(t *testing.T, g *rig.Gateway, outcome event.Outcome, api kmsg.Key, rule, logical string) event.Decision {
	t.Helper()
	violations := slices.DeleteFunc(g.TakeDecisions(), func(d event.Decision) bool { return d.Kind != event.Violation })
	if len(violations) != 1 {
		t.Fatalf("want one violation of %s, got %+v", rule, violations)
	}
	d := violations[0]
	want(t, "the decision", []string{string(d.Outcome), d.API, d.Rule, d.Logical, d.Client.Namespace}, string(outcome), api.Name(), rule, logical, "a")
	g.AwaitLog(fmt.Sprintf(`"message":%q`, outcome), fmt.Sprintf(`"api":%q`, d.API), fmt.Sprintf(`"rule":%q`, d.Rule), `"namespace":"a"`, `"reason":`)
	return d
}

// wantText checks that the text holds each of the parts.
func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %q", part, text)
		}
	}
}
