//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// Two namespaces write orders with schemas in which one field has different types, and a third borrows the first's.
func serializersKeepToTheirNamespace(t *testing.T, s *sharedCluster) {
	forEach(t, []string{"avro", "avro-header", "json", "protobuf", "kafkajs"}, func(t *testing.T, format string) {
		fake := srfake.New()
		defer fake.Close()
		owner := &namespace{registry: fake.URL(), settings: "policies: [schemas], shares: { orders: { with: [ns2] } }"}
		neighbour := &namespace{settings: "policies: [schemas]"}
		receiver := &namespace{settings: "borrows: { sales: { from: ns0, topic: orders } }"}
		gateway := s.serve(t, "policies: { schemas: { produce: { schema: { value: required } } } }", owner, neighbour, receiver)
		s.createTopic(t, owner.physical("orders"), 1, 1)
		s.createTopic(t, neighbour.physical("orders"), 1, 1)

		args := []string{owner.bootstrap, owner.endpoint, neighbour.bootstrap, neighbour.endpoint, receiver.bootstrap, receiver.endpoint}
		var script harness.Command
		if format == "kafkajs" {
			script = harness.Node(t, append([]string{"testdata/serializers.js"}, args...)...)
		} else {
			script = harness.Python(t, append([]string{"testdata/serializers.py", format}, args...)...)
		}
		const want = `INVALID_RECORD INVALID_RECORD {"amount":7} {"amount":"seven"} {"amount":7}`
		if got := strings.Join(strings.Fields(script.MustRun(t)), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}

		var subjects []string
		for _, ns := range []*namespace{owner, neighbour} {
			subjects = append(subjects, ns.physical("orders-value"))
			if format == "protobuf" {
				subjects = append(subjects, ns.physical("common/money.proto"))
			}
			if stored := s.stored(t, ns.physical("orders")); len(stored) != 1 {
				t.Errorf("%s has %d records", ns.tenant, len(stored))
			}
		}
		direct, err := sr.NewClient(sr.URLs(fake.URL()))
		testkit.Must(t, err)
		if got, err := direct.Subjects(t.Context()); fmt.Sprint(got) != fmt.Sprint(slices.Sorted(slices.Values(subjects))) {
			t.Errorf("the registry has %s (%v), want %s", got, err, subjects)
		}
		if gateway.Metric(t, "topicwarden_schema_changes_total", `namespace="ns0"`, `api="RegisterSchema"`) == 0 {
			t.Error("no registration was counted")
		}
	})
}
