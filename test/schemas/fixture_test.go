package schemas

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// fixture is a gateway in front of a scripted broker and srfake. The topic free has no rule.
type fixture struct {
	*rig.Gateway
	t        *testing.T
	network  *rig.Network
	broker   *rig.Stub
	registry *srfake.Registry

	asked, stored atomic.Int32 // requests to the registry, and to the broker
	down, stuck   atomic.Bool
}

// start takes the mode of the policy. A nil network is TCP.
func start(t *testing.T, n *rig.Network, mode string) *fixture {
	f := &fixture{t: t, network: n, broker: n.StartStub(t, nil, 0, "acme-orders", "acme-keyed", "acme-free"), registry: srfake.NewRegistry()}
	f.broker.Handle(kmsg.Produce, func(request rig.Request, reply kmsg.Response) bool {
		f.stored.Add(1)
		reply.(*kmsg.ProduceResponse).Topics = []kmsg.ProduceResponseTopic{{
			Topic: request.Request.(*kmsg.ProduceRequest).Topics[0].Topic, Partitions: []kmsg.ProduceResponseTopicPartition{{}},
		}}
		return true
	})
	url := n.StartHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch f.asked.Add(1); {
		case f.stuck.Load():
			<-r.Context().Done()
		case f.down.Load():
			w.WriteHeader(http.StatusBadGateway)
		default:
			f.registry.Handler().ServeHTTP(w, r)
		}
	}))
	f.Gateway = n.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" }, schema_registry: { url: %q } } }
namespaces:
  acme: { tenant: acme, policies: [values, keys], shares: { orders: { with: [globex], access: write } } }
  globex: { tenant: globex, borrows: { sales: { from: acme, topic: orders } } }
  guarded:
    tenant: guarded
    principals: [reader, writer, owner]
    access:
      grants:
        - { principals: [reader], operations: [describe], topics: [orders] }
        - { principals: [writer], operations: [write], topics: [orders], subjects: ["lib/*"] }
        - { principals: [owner], operations: [alter_configs], topics: [orders] }
listeners:
  - { $LISTEN_acme, namespace: acme }
  - { $LISTEN_globex, namespace: globex }
  - { address: "127.0.0.1:$PORT_registry", protocol: schema-registry, namespace: acme }
  - { address: "127.0.0.1:$PORT_login", protocol: schema-registry, sasl: { mode: terminate, users: %q } }
policies:
  values: { mode: %s, topics: [orders], produce: { schema: { value: required } } }
  keys: { topics: [keyed], produce: { schema: { key: required } } }`,
		f.broker.Address(), url, rig.UsersFile(t, "reader", "writer", "owner"), mode))
	return f
}

// register adds a new schema behind the gateway, and returns the bytes that name it.
func (f *fixture) register(physical string, number int) []byte {
	f.registry.SeedSchema(physical, number, number, sr.Schema{Schema: fmt.Sprintf(`{"type":"fixed","name":"f","size":%d}`, number)})
	return id(number)
}

func id(number int) []byte { return binary.BigEndian.AppendUint32([]byte{0}, uint32(number)) }

// values is an uncompressed batch.
func values(values ...[]byte) []byte {
	var records []kmsg.Record
	for _, value := range values {
		records = append(records, kmsg.Record{Value: value})
	}
	return recordtest.Plain().Batch(records...)
}

func produce(topic string, batch []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: 12, Acks: -1, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}},
	}}}
}

// write sends a batch, and checks the answer and that the broker got the batch only if it passed.
func (f *fixture) write(client *rig.Raw, topic string, batch []byte, code int16, message string) {
	f.t.Helper()
	before := f.stored.Load()
	answer := rig.Ask[*kmsg.ProduceResponse](client, produce(topic, batch)).Topics[0].Partitions[0]
	said := ""
	if answer.ErrorMessage != nil {
		said = *answer.ErrorMessage
	}
	if stored := f.stored.Load() > before; answer.ErrorCode != code || !strings.Contains(said, message) || strings.Contains(said, "acme-") || stored != (code == 0) {
		f.t.Errorf("got %d %q, stored: %v; want %d %q", answer.ErrorCode, said, stored, code, message)
	}
	if blamed := answer.ErrorRecords; code == invalid && (len(blamed) != 1 || !strings.Contains(said, fmt.Sprintf("record %d ", blamed[0].RelativeOffset))) {
		f.t.Errorf("%q blames the records %+v", said, blamed)
	}
}

// ask sends a request such as "GET /subjects", to acme's listener or else with a login, and returns the status and body.
func (f *fixture) ask(user, line, body string) string {
	method, path, _ := strings.Cut(line, " ")
	address := f.Address("registry")
	if user != "" {
		address = user + ":" + strings.ReplaceAll(rig.Password, " ", "%20") + "@" + f.Address("login")
	}
	request, err := http.NewRequestWithContext(f.t.Context(), method, "http://"+address+path, strings.NewReader(body))
	testkit.Must(f.t, err)
	reply, err := f.network.HTTPClient().Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return fmt.Sprint(reply.StatusCode, " ", strings.TrimSpace(string(text)))
}
