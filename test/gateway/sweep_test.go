package gateway

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// Each kind of name has a pattern of its own, so that a name which is mapped as the wrong kind stands out. Clients are
// sent to localhost, so 127.0.0.1 is the brokers' host alone.
const (
	ownMark, foreignMark, brokerHost = "ownmark", "othermark", "127.0.0.1"

	sweepConfig = `
clusters:
  main:
    bootstrap: "%s"
    patterns: { topic: "{tenant}-t.{topic}", group: "{tenant}-g.{group}", transactional_id: "{transactional.id}.{tenant}-x" }
namespaces: { a: { tenant: ownmark, %s }, b: { tenant: othermark } }
listeners: [{ $LISTEN_a, namespace: a, advertised_host: localhost }, { $LISTEN_b, namespace: b }]`
)

// physical is what the broker calls the subject of a tenant's.
func (s subject) physical(tenant string) subject {
	return subject{tenant + "-t." + s.topic, tenant + "-g." + s.group, s.transactor + "." + tenant + "-x", s.id}
}

// eachVersion visits every API and version that a peer advertises, in order, but DeleteTopics last.
func eachVersion(raw *rig.Raw, visit func(kmsg.Key, int16)) {
	served := advertised(raw)
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(served)), func(k kmsg.Key) bool { return k == kmsg.DeleteTopics })
	for _, key := range append(keys, kmsg.DeleteTopics) {
		for version := served[key].MinVersion; version <= served[key].MaxVersion; version++ {
			if key != kmsg.Produce || version >= 3 { // the older ones are listed for librdkafka's sake only
				visit(key, version)
			}
		}
	}
}

// variants are the different requests that the subjects make, as each kind of resource and of coordinator, and as "all".
func variants(key kmsg.Key, version int16, subjects ...[]subject) (fillings []filling) {
	seen := map[string]bool{}
	for _, list := range subjects {
		for _, f := range []filling{
			{resource: topicConfig}, {resource: topicConfig, all: true}, {resource: topicConfig, coordinator: 1},
			{resource: groupConfig}, {resource: kmsg.ConfigResourceTypeBroker},
		} {
			if f.resource != topicConfig && !strings.Contains(key.Name(), "Config") || f.coordinator != 0 && key != kmsg.FindCoordinator {
				continue
			}
			f.subjects = list
			if encoded := string(f.request(key, version).AppendTo(nil)); !seen[encoded] {
				seen[encoded], fillings = true, append(fillings, f)
			}
		}
	}
	return fillings
}

// detector finds what a client of namespace a must never receive.
type detector struct {
	foreignID [16]byte
	brokers   []string
}

// leaks takes every byte that came in answer to a request, and the reply if they made one.
func (d detector) leaks(request kmsg.Request, reply kmsg.Response, received []byte) (found []string) {
	if reply != nil {
		for _, host := range texts(reply, "ClientHost") { // a member's address as the broker saw it, which is the gateway's
			received = bytes.Replace(received, []byte(host), nil, 1)
		}
	}
	for _, mark := range []string{ownMark, foreignMark, "secret", brokerHost} {
		if bytes.Contains(received, []byte(mark)) {
			found = append(found, mark)
		}
	}
	if bytes.Contains(received, d.foreignID[:]) && !bytes.Contains(request.AppendTo(nil), d.foreignID[:]) {
		found = append(found, "a foreign topic id")
	}
	for _, broker := range d.brokers {
		if bytes.Contains(received, binary.BigEndian.AppendUint32([]byte("localhost"), uint32(portOf(broker)))) {
			found = append(found, "a broker's port")
		}
	}
	return found
}

// prober sends requests to one address, and connects again whenever one of them gets the connection closed.
type prober struct {
	t       *testing.T
	address string
	raw     *rig.Raw
}

// ask returns a nil reply if the connection was closed.
func (p *prober) ask(request kmsg.Request) (reply kmsg.Response, received []byte) {
	p.t.Helper()
	if p.raw == nil {
		p.raw = rig.Dial(p.t, p.address)
	}
	raw := p.raw
	raw.Received = nil
	raw.Send(request)
	reply, err := raw.TryReceive()
	if err != nil {
		testkit.Must(p.t, raw.Close())
		p.raw = nil
	}
	return reply, raw.Received
}

func title(request kmsg.Request) string {
	return fmt.Sprintf("%s v%d", kmsg.NameForKey(request.Key()), request.GetVersion())
}

func TestNothingThatABrokerCanSayLeaks(t *testing.T) {
	t.Parallel()
	client := subject{"mytopic", "mygroup", "mytransactor", rig.TopicID(ownMark + "-t.mytopic")}
	foreign := subject{"secret", "secret", "secret", rig.TopicID(foreignMark + "-t.secret")}.physical(foreignMark)
	legacy := subject{ownMark + "_old", ownMark + " old group", ownMark + " old transactor", rig.TopicID(ownMark + "_old")}
	for name, c := range map[string]struct {
		namespace string
		own       subject
	}{
		"by pattern": {"", client.physical(ownMark)},
		"by alias": {fmt.Sprintf("aliases: { topics: { mytopic: { name: %s } }, groups: { mygroup: { name: %s } }, transactional_ids: { mytransactor: { name: %s } } }",
			legacy.topic, legacy.group, legacy.transactor), legacy},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := client
			client.id = c.own.id
			sweepStub(t, c.namespace, client, c.own, foreign)
		})
	}
}

// sweepStub has a broker fill every field of every reply.
func sweepStub(t *testing.T, namespace string, client, own, foreign subject) {
	stub := rig.StartStub(t, 0, own.topic, foreign.topic)
	g := rig.StartGateway(t, fmt.Sprintf(sweepConfig, stub.Address(), namespace))
	listing(g.Dial("b")) // a streamed Fetch reply is checked only against the ids that the gateway knows
	d, p := detector{foreign.id, []string{stub.Address()}}, prober{t: t, address: g.Address("a")}
	about := fmt.Sprintf("Partition %s-0 of (%s) is not in '%s'.", own.topic, own.group, own.transactor)
	caught := 0
	eachVersion(g.Dial("a"), func(key kmsg.Key, version int16) {
		for _, asking := range variants(key, version, []subject{client}) {
			request := asking.request(key, version)
			for _, answer := range []filling{
				{subjects: []subject{own}, text: about},
				{subjects: []subject{own}, text: "Ask " + stub.Address(), tag: foreign.topic},
				{subjects: []subject{own, foreign}, text: fmt.Sprintf("Topic '%s' collides with existing topic: %s", own.topic, foreign.topic)},
				{subjects: []subject{foreign, own}},
			} {
				if key == kmsg.SyncGroup { // which tells the gateway the protocol type
					p.ask(asking.request(kmsg.JoinGroup, 0))
				}
				answer.resource, answer.coordinator, answer.host, answer.port = asking.resource, asking.coordinator, brokerHost, int32(portOf(stub.Address()))
				sent := make(chan []byte, 1)
				stub.Handle(key, func(r rig.Request, reply kmsg.Response) bool {
					if r.ClientID == rig.RawClientID {
						answer.reply(reply)
						sent <- reply.AppendTo(nil)
					}
					return true
				})
				reply, received := p.ask(request)
				stub.Handle(key, nil)
				if leaks := d.leaks(request, reply, received); leaks != nil {
					t.Errorf("%s leaks %q: %q", title(request), leaks, received)
				}
				if len(sent) == 0 {
					continue
				}
				fromBroker := <-sent
				if d.leaks(request, nil, fromBroker) != nil {
					caught++
				}
				// An empty reply would have no leak either, so check that the namespace's own entries arrive.
				due := bytes.Count(fromBroker, []byte(own.topic)) - bytes.Count(fromBroker, []byte(own.topic+".*")) // not the gateway's regex
				if key == kmsg.ListConfigResources && version == 0 {
					due = 0 // it lists only the cluster's telemetry subscriptions
				}
				if fetch, ok := request.(*kmsg.FetchRequest); ok && len(fetch.Topics) == 0 && namespace != "" {
					continue // a streamed reply with an alias that was not asked for ends the connection
				}
				if answer.text == about && (reply == nil || bytes.Count(received, []byte(client.topic)) < due) {
					t.Errorf("%s loses the namespace's own topic: %q became %q", title(request), fromBroker, received)
				}
			}
		}
	})
	if caught < 1000 {
		t.Errorf("only %d of the broker's replies held something to hide", caught)
	}
}

func TestABrokerIsAskedAboutTheNamespacesOwnNamesOrNotAtAll(t *testing.T) {
	t.Parallel()
	own := subject{"probe", "probe", "probe", rig.TopicID(ownMark + "-t.probe")}
	physical, intruder := own.physical(ownMark), own
	intruder.id = rig.TopicID(foreignMark + "-t.probe")
	stub := rig.StartStub(t, 0, physical.topic, foreignMark+"-t.probe")
	g := rig.StartGateway(t, fmt.Sprintf(sweepConfig, stub.Address(), ""))
	p, served := prober{t: t, address: g.Address("a")}, advertised(g.Dial("a"))
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		for version := range key.Request().MaxVersion() + 2 {
			for _, f := range variants(key, version, []subject{own}, []subject{intruder}, []subject{own, intruder}) {
				if key == kmsg.SyncGroup {
					p.ask(f.request(kmsg.JoinGroup, 0))
				}
				request, before := f.request(key, version), len(stub.Seen(key, rig.RawClientID))
				reply, _ := p.ask(request)
				seen := stub.Seen(key, rig.RawClientID)[before:]
				if limits, listed := served[key]; (!listed || version > limits.MaxVersion) && len(seen) > 0 {
					t.Errorf("%s is forwarded, and not advertised", title(request))
				}
				if len(seen) == 0 && reply != nil && len(codes(reply)) == 0 && !f.all {
					t.Errorf("%s is answered with success, and was not forwarded: %+v", title(request), reply)
				}
				for _, arrived := range seen {
					f.subjects = []subject{physical}
					wantMapped(t, arrived.Request, f, intruder.id)
				}
			}
		}
	}
	want(t, "closes that were not the client's fault", []int{g.Closes(event.BadReply), g.Closes(event.LookupFailed)}, 0, 0)
}

// wantMapped compares the names in a request with those that f gives the same fields.
func wantMapped(t *testing.T, arrived kmsg.Request, f filling, foreignID [16]byte) {
	t.Helper()
	encoded, topic := arrived.AppendTo(nil), f.subjects[0].topic
	if bytes.Contains(encoded, foreignID[:]) {
		t.Errorf("%s takes a foreign id to the broker", title(arrived))
	}
	eachField(reflect.ValueOf(arrived), func(name string, v reflect.Value) {
		if v.Kind() != reflect.String && v.Kind() != reflect.Slice {
			return
		}
		text := v.Convert(reflect.TypeFor[string]()).String()
		mapped := bytes.Count([]byte(text), []byte("probe")) == strings.Count(text, topic)
		switch expected := f.name("", name, f.subjects[0]); {
		case strings.HasSuffix(name, "Regex"):
			matches := regexp.MustCompile("^(?:" + text + ")$").MatchString
			mapped = matches(topic) && !matches("probe") && !matches(foreignMark+"-t.probe")
		case expected.Kind() == reflect.String && text != "":
			mapped = text == expected.String()
		}
		if !mapped {
			t.Errorf("%s reaches the broker with %s %q", title(arrived), name, text)
		}
	})
}
