//go:build interop

package interop

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// sharedCluster is real Kafka for many tests, each with a gateway and tenants of its own.
type sharedCluster struct {
	kafka   *harness.Kafka
	admin   *kadm.Client // talks to the brokers directly
	binary  string
	tenants atomic.Int32
}

func startSharedCluster(t *testing.T, options harness.KafkaOptions) *sharedCluster {
	s := &sharedCluster{binary: harness.Binary(t), kafka: harness.StartKafka(t, options)}
	s.admin = s.kafka.Admin(t)
	return s
}

// namespace is described by its first fields, and serve fills in the others.
type namespace struct {
	tenant   string // default: one that no other test has
	unmapped bool   // the default patterns
	settings string // more of its config, as the inside of a YAML flow mapping
	store    string // the prefix of the gateway's store, if this is its first namespace
	registry string // the URL of the cluster's schema registry, if this is its first namespace
	tapOptions

	*tap
	sharedCluster *sharedCluster
	bootstrap     string
	endpoint      string // its schema.registry.url
}

// tenant returns a name that no other test has.
func (s *sharedCluster) tenant() string { return fmt.Sprintf("tenant%d", s.tenants.Add(1)) }

// physical is the broker's name for a topic, group or transactional id.
func (ns *namespace) physical(logical string) string {
	if ns.unmapped {
		return logical
	}
	return ns.tenant + "-dta-dev-" + logical
}

// serve starts a gateway with one listener and tap for each namespace. rest is the remainder of its config. The test
// fails if any client receives a broker's address or, in a mapped namespace, any tenant's physical name.
func (s *sharedCluster) serve(t *testing.T, rest string, namespaces ...*namespace) *harness.Gateway {
	var declared, listeners strings.Builder
	cluster := fmt.Sprintf("bootstrap: %q", s.kafka.Bootstrap())
	if store := namespaces[0].store; store != "" {
		cluster += ", store: { prefix: " + store + " }"
	}
	registry := namespaces[0].registry
	if registry != "" {
		cluster += fmt.Sprintf(", schema_registry: { url: %q }", registry)
	}
	for i, ns := range namespaces {
		forbidden := s.brokerAddresses()
		fields := ns.settings
		if !ns.unmapped {
			ns.tenant = cmp.Or(ns.tenant, s.tenant())
			forbidden = append(forbidden, []byte("-dta-dev-"))
			fields = fmt.Sprintf(`tenant: %s, instance: dta, environment: dev, patterns: { topic: "{tenant}-{instance}-{environment}-{topic}" }, %s`,
				ns.tenant, ns.settings)
		}
		port := ports.Range(t, 100)
		ns.sharedCluster, ns.bootstrap = s, fmt.Sprintf("%s:%d", tapHost, port)
		ns.tap = startTap(t, port, 2+len(s.kafka.Brokers), ns.tapOptions, forbidden)
		fmt.Fprintf(&declared, "  ns%d: { %s }\n", i, strings.TrimSuffix(fields, ", "))
		fmt.Fprintf(&listeners, "  - { address: %q, advertised_host: %s, namespace: ns%d }\n", harness.Loopback(port), tapHost, i)
		if registry != "" {
			address := harness.Loopback(ports.Range(t, 1))
			ns.endpoint = "http://" + address
			fmt.Fprintf(&listeners, "  - { address: %q, protocol: schema-registry, namespace: ns%d }\n", address, i)
		}
	}
	config := fmt.Sprintf("clusters:\n  main: { %s }\nnamespaces:\n%slisteners:\n%s%s\n", cluster, &declared, &listeners, rest)
	return harness.StartGateway(t, harness.GatewayOptions{Config: config, Binary: s.binary, Files: map[string]string{"plans.yaml": plansFile}})
}

// plansFile has the layout of a JulieOps plans file.
const plansFile = `
plans:
  silver:
    alias: "silver"
    config:
      retention.ms: "6000"
      max.message.bytes: "524294"
`

// brokerAddresses gives each broker's address as text, and as a reply's host and port fields.
func (s *sharedCluster) brokerAddresses() [][]byte {
	var forms [][]byte
	for _, text := range s.kafka.Addresses(harness.Plaintext) {
		address := netip.MustParseAddrPort(text)
		forms = append(forms, []byte(text), binary.BigEndian.AppendUint32([]byte(address.Addr().String()), uint32(address.Port())))
	}
	return forms
}
