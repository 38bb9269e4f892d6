package brokerauth

import (
	"crypto/tls"
	"net"
	"testing"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

func TestTheCNNamesABrokerThatHasNoDNSAlternativeName(t *testing.T) {
	trusted, constrained := certs.NewAuthority(t), certs.NewAuthority(t, "other.test")
	for name, c := range map[string]struct {
		roots    *certs.Authority
		pair     certs.Pair
		host     string
		accepted bool
	}{
		"its CN":                    {trusted, trusted.Issue(t, "B1.kafka.test"), "b1.kafka.test", true},
		"a wildcard CN":             {trusted, trusted.Issue(t, "*.kafka.test", "127.0.0.1"), "b1.kafka.test", true},
		"its alternative name":      {trusted, trusted.Issue(t, "x", "b1.kafka.test"), "b1.kafka.test", true},
		"another CN":                {trusted, trusted.Issue(t, "b2.kafka.test"), "b1.kafka.test", false},
		"a CN beside a DNS name":    {trusted, trusted.Issue(t, "b1.kafka.test", "b2.kafka.test"), "b1.kafka.test", false},
		"an IP address in the CN":   {trusted, trusted.Issue(t, "127.0.0.1"), "127.0.0.1", false},
		"an unknown authority":      {trusted, certs.NewAuthority(t).Issue(t, "b1.kafka.test"), "b1.kafka.test", false},
		"a CN round the constraint": {constrained, constrained.Issue(t, "b1.kafka.test"), "b1.kafka.test", false},
	} {
		listener, err := tls.Listen("tcp", "127.0.0.1:0", c.pair.Server())
		testkit.Must(t, err)
		conn, err := net.Dial("tcp", listener.Addr().String())
		testkit.Must(t, err)
		broker, err := listener.Accept()
		testkit.Must(t, err)
		go func() { _ = broker.(*tls.Conn).Handshake() }()

		client, err := NewClientTLS(snapshot.ClientTLS{CA: c.roots.File}, zerolog.Nop())
		testkit.Must(t, err)
		if _, err := client.Handshake(t.Context(), conn, c.host+":9093"); (err == nil) != c.accepted {
			t.Errorf("%s: got %v", name, err)
		}
		_, _, _ = conn.Close(), broker.Close(), listener.Close()
	}
}
