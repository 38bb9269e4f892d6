package hosted

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// withStore completes a documented config with a store, and a namespace whose clients may change its ACLs.
func withStore(config string) string {
	return strings.Replace(config, "  main:\n", "  main:\n    store: {}\n", 1) + `
namespaces: { acme: { patterns: { topic: "acme.{topic}" }, access: { grants: [{ principals: ["*"], role: admin }] } } }
listeners: [{ address: "127.0.0.1:$PORT_a", namespace: acme, broker_ports: { auto: $PORT_a+1-$PORT_a+8 } }]`
}

func TestReplicasShareAStoreOnEachStandIn(t *testing.T) {
	services := profiles()
	delete(services, "Event Hubs") // docs/reference/hosted.md says that it takes none
	for name, p := range services {
		t.Run(name, func(t *testing.T) {
			kafka, config := p.start(t)
			replica := func() *kadm.Client {
				return kadm.NewClient(rig.Client(t, rig.StartGateway(t, withStore(config)).Address("a")))
			}
			acl := kadm.NewACLs().Topics("orders").Allow("User:mailer").AllowHosts("*").
				Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternLiteral)
			created, err := replica().CreateACLs(t.Context(), acl)
			testkit.Must(t, err)
			testkit.Must(t, created[0].Err)
			found, err := replica().DescribeACLs(t.Context(), acl)
			testkit.Must(t, err)
			if len(found[0].Described) != 1 {
				t.Errorf("the other replica lists %+v", found)
			}
			for _, topic := range []string{"_topicwarden.activity", "_topicwarden.rates"} {
				testkit.Await(t, topic+" exists", func() bool { return kafka.TopicInfo(topic) != nil })
			}
		})
	}
}

func TestARefusalOfTheStoreIsLoggedInTheServicesWords(t *testing.T) {
	kafka, config := profiles()["Google"].start(t)
	refuseCreations(kafka, kerr.PolicyViolation, func(kmsg.CreateTopicsRequestTopic) bool { return true })
	rig.LaunchGateway(t, withStore(config)).AwaitLog("cannot be created", "not on this service")
}
