package security

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/pires/go-proxyproto"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const bySNI = "advertised_host: kafka.test, broker_hosts: 'broker-{id}.kafka.test'"

// resolveTo sends every host name to one address, as DNS and a load balancer would.
func resolveTo(address string, ca *certs.Authority) kgo.Opt {
	return kgo.Dialer(func(ctx context.Context, network, wanted string) (net.Conn, error) {
		host, _, _ := net.SplitHostPort(wanted)
		return (&tls.Dialer{Config: ca.Client(host)}).DialContext(ctx, network, address)
	})
}

func (g *gateway) dialTLS(name string, pair ...certs.Pair) *raw {
	g.t.Helper()
	client := dial(g.t, g.address)
	testkit.Must(g.t, client.startTLS(g.ca.Client(name, pair...)))
	return client
}

func TestSNIServesEveryBrokerOnOnePort(t *testing.T) {
	t.Parallel()
	broker := startKfake(t)
	testkit.Must(t, broker.MoveTopicPartition("a.t", 0, 0))
	testkit.Must(t, broker.MoveTopicPartition("a.t", 1, 1))
	g := startGateway(t, settings{bootstrap: broker.ListenAddrs()[0], listener: "namespace: a, advertised_port: 443, " + serverTLS + ", " + bySNI})
	for _, b := range g.dialTLS("KAFKA.Test").metadata().Brokers {
		if b.Host != fmt.Sprintf("broker-%d.kafka.test", b.NodeID) || b.Port != 443 {
			t.Errorf("broker %d is advertised as %s:%d", b.NodeID, b.Host, b.Port)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Timeout)
	defer cancel()
	client := rig.Client(t, "kafka.test:443", resolveTo(g.address, g.ca), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	testkit.Must(t, client.ProduceSync(ctx, &kgo.Record{Topic: "t", Partition: 0}, &kgo.Record{Topic: "t", Partition: 1}).FirstErr())
}

func TestAMissingOrUnknownSNINameFailsTheHandshake(t *testing.T) {
	t.Parallel()
	g, broker := overStub(t, "namespace: a, "+serverTLS+", "+bySNI)
	for _, name := range []string{"127.0.0.1", "other.kafka.test", "broker-00.kafka.test", "broker--1.kafka.test", "broker-4294967296.kafka.test"} {
		if err := dial(t, g.address).startTLS(g.ca.Client(name)); err == nil || !strings.Contains(err.Error(), "unrecognized name") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	g.AwaitLog(`host \"other.kafka.test\" by SNI`)
	g.AwaitLog("sent no SNI name")
	noSuchBroker := g.dialTLS("broker-9.kafka.test")
	_, _ = noSuchBroker.Write(noSuchBroker.Frame(allTopics())) // the gateway may have reset the connection already
	noSuchBroker.WantClosed()
	if seen := broker.saw(); len(seen) > 0 {
		t.Errorf("the broker saw %v", seen)
	}
	g.dialTLS("Broker-0.KAFKA.test").wantServed()
}

func TestACertificatePicksTheNamespace(t *testing.T) {
	t.Parallel()
	broker := startKfake(t).ListenAddrs()[0]
	g := startGateway(t, settings{bootstrap: broker, listener: mutualTLS})
	consume(t, broker, "a.t", []string{roundTrip(t, g.address, g.secure(g.ca.Issue(t, "alice")))})
	consume(t, broker, "b.t", []string{roundTrip(t, g.address, g.secure(g.ca.Issue(t, "pod", "spiffe://b/billing")))})
}

func TestABadCertificateGetsAnAlert(t *testing.T) {
	t.Parallel()
	g, broker := overStub(t, mutualTLS)
	for _, c := range []struct {
		pair []certs.Pair
		rule auth.Rule
	}{
		{[]certs.Pair{certs.NewAuthority(t).Issue(t, "alice")}, auth.BadCertificate},
		{[]certs.Pair{g.ca.Issue(t, "stranger")}, auth.UnknownPrincipal},
		{[]certs.Pair{g.ca.Issue(t, "alice", "spiffe://b/billing")}, auth.AmbiguousPrincipal},
		{nil, auth.BadCertificate},
	} {
		// In TLS 1.3 the client has finished before the server judges it.
		if _, err := readFrame(g.dialTLS("kafka.test", c.pair...)); err == nil || !strings.Contains(err.Error(), "remote error: tls") {
			t.Errorf("%s: got %v", c.rule, err)
		}
		g.wantFailedLogin(c.rule)
	}
	broker.wantOnlyLogins(t)
}

func TestWithSASLTheCertificateDoesNotPickTheNamespace(t *testing.T) {
	t.Parallel()
	g, _ := overStub(t, mutualTLS+", "+terminate)
	g.dialTLS("kafka.test", g.ca.Issue(t, "alice")).wantRefusedLogin(as("stranger"))
	g.dialTLS("kafka.test", g.ca.Issue(t, "stranger")).mustLogin(as("alice")).wantServed()
}

func TestAPlaintextClientOnATLSListenerIsExplained(t *testing.T) {
	t.Parallel()
	g, _ := overStub(t, "namespace: a, "+serverTLS)
	dial(t, g.address).Send(new(kmsg.ApiVersionsRequest))
	g.AwaitLog("does not speak TLS")
	g.AwaitClose(event.HandshakeFailed)
}

func TestAClientThatDistrustsTheListenerIsExplained(t *testing.T) {
	t.Parallel()
	g, _ := overStub(t, "namespace: a, "+serverTLS)
	if dial(t, g.address).startTLS(certs.NewAuthority(t).Client("kafka.test")) == nil {
		t.Fatal("the client trusted another authority's certificate")
	}
	g.AwaitLog("does not accept this listener's certificate")
}

func TestARenewedCertificateIsServedWithoutAReload(t *testing.T) {
	t.Parallel()
	g, _ := overStub(t, "namespace: a, "+serverTLS)
	wantServing := func(want string) {
		t.Helper()
		if got := g.dialTLS("kafka.test").Conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName; got != want {
			t.Fatalf("serves %s, want %s", got, want)
		}
	}
	early, renewed := g.dialTLS("kafka.test"), g.ca.Issue(t, "renewed", "kafka.test")
	replaceFile(t, g.pair.Cert, renewed.Cert)
	wantServing("gateway") // the key has not come yet
	replaceFile(t, g.pair.Key, renewed.Key)
	wantServing("renewed")
	early.wantServed()
}

func TestAReloadClosesClientsOfAnAuthorityThatIsGone(t *testing.T) {
	t.Parallel()
	s := settings{bootstrap: startStub(t, nil).address(), listener: mutualTLS}
	g := startGateway(t, s)
	client := g.dialTLS("kafka.test", g.ca.Issue(t, "alice"))
	g.reload(s)
	client.wantServed()

	next := certs.NewAuthority(t)
	replaceFile(t, g.ca.File, next.File)
	g.reload(s)
	client.WantClosed()
	g.dialTLS("kafka.test", next.Issue(t, "alice")).wantServed()
}

func TestEachBrokerIsVerifiedAgainstItsOwnName(t *testing.T) {
	t.Parallel()
	ca := certs.NewAuthority(t)
	first := startStub(t, ca.Issue(t, "first", "127.0.0.1").Server())
	second := startStub(t, ca.Issue(t, "second", "localhost").Server())
	wrongName := startStub(t, ca.Issue(t, "wrong-name", "127.0.0.1").Server()) // right for the bootstrap's name only
	for _, s := range []*stub{first, second} {
		s.list(2, "localhost", wrongName)
	}
	first.list(1, "localhost", second)
	second.brokers = first.brokers
	g := startGateway(t, settings{bootstrap: first.address(), cluster: "tls: { ca: " + ca.File + " }", listener: "namespace: a"})
	node := func(id int32) *raw { return dial(t, g.BrokerAddress("main", id)) }

	node(0).wantServed()
	node(1).wantServed()
	client := node(2)
	client.Send(allTopics())
	client.WantClosed()
	g.AwaitLog("wanted to match localhost")
	if seen := wrongName.saw(); len(seen) > 0 || len(second.saw()) == 0 {
		t.Errorf("the broker with the wrong name saw %v, the second broker %v", seen, second.saw())
	}
}

func TestASidecarAddsMutualTLSAndSASL(t *testing.T) {
	t.Parallel()
	ca := certs.NewAuthority(t)
	server, own := ca.Issue(t, "broker", "127.0.0.1").Server(), ca.Issue(t, "gateway")
	server.ClientAuth, server.ClientCAs = tls.RequireAndVerifyClientCert, ca.Pool()
	broker := startKfake(t, withLogins(kfake.TLS(server))...).ListenAddrs()[0]
	g := startGateway(t, settings{bootstrap: broker, listener: "namespace: a",
		cluster: fmt.Sprintf("tls: { ca: %s, cert: %s, key: %s }, %s", ca.File, own.Cert, own.Key, gatewayLogin)})
	roundTrip(t, g.address)
}

func proxyHeader(t *testing.T, version byte, port int) []byte {
	t.Helper()
	header, err := proxyproto.HeaderProxyFromAddrs(version,
		&net.TCPAddr{IP: net.ParseIP("192.0.2.7"), Port: 5000}, &net.TCPAddr{IP: net.ParseIP("192.0.2.1"), Port: port}).Format()
	testkit.Must(t, err)
	return header
}

func TestATrustedProxyReportsTheClientsAddress(t *testing.T) {
	t.Parallel()
	g, _ := overStub(t, "proxy_protocol: { trusted: [127.0.0.0/8] }, advertised_port: 9000, "+serverTLS+", "+terminate)
	for version := byte(1); version <= 2; version++ {
		through := func() *raw {
			client := dial(t, g.address)
			client.write(proxyHeader(t, version, 9000))
			testkit.Must(t, client.startTLS(g.ca.Client("kafka.test")))
			return client
		}
		if b := through().mustLogin(as("alice")).metadata().Brokers[0]; b.Host != "192.0.2.1" || b.Port != 9001 {
			t.Errorf("version %d: broker 0 is advertised as %s:%d", version, b.Host, b.Port)
		}
		through().wantRefusedLogin(as("nobody"))
		if got := g.wantFailedLogin(auth.BadCredentials).Client.Address; got != "192.0.2.7:5000" {
			t.Errorf("version %d: recorded the address %s", version, got)
		}
	}
	if dial(t, g.address).startTLS(g.ca.Client("kafka.test")) == nil {
		t.Error("a trusted address got in without a header")
	}
}

func TestOnlyATrustedAddressMaySendAProxyHeader(t *testing.T) {
	t.Parallel()
	g, _ := overStub(t, "namespace: a, proxy_protocol: { trusted: [192.0.2.0/24] }")
	dial(t, g.address).wantServed()
	for version := byte(1); version <= 2; version++ {
		client := dial(t, g.address)
		client.write(append(proxyHeader(t, version, 9000), kmsg.NewRequestFormatter().AppendRequest(nil, allTopics(), 1)...))
		client.WantClosed()
	}
	if strings.Contains(g.Log(), "192.0.2.7") {
		t.Error("the claimed address was believed")
	}
}

func TestAProxyHeaderThatIsNotExpectedIsExplained(t *testing.T) {
	t.Parallel()
	for _, listener := range []string{"namespace: a", "namespace: a, " + serverTLS} {
		for version := byte(1); version <= 2; version++ {
			g, _ := overStub(t, listener)
			dial(t, g.address).write(proxyHeader(t, version, 9000))
			g.AwaitLog("not in proxy_protocol.trusted")
		}
	}
}
