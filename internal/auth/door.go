package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/filewatch"
	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// Authenticator is one listener's checks under one snapshot.
type Authenticator struct {
	listener   *snapshot.Listener
	namespaces []*snapshot.Namespace // those that the listener can lead to

	pair      *filewatch.Value[*tls.Certificate] // nil: no TLS
	clientCAs *filewatch.Value[*x509.CertPool]   // nil: no client certificates
	tokens    *tokenChecker                      // nil: the gateway checks no tokens
}

// newDoor takes over the keys that the listener's earlier door, if any, has fetched: the issuer may be down now.
func newDoor(s *snapshot.Snapshot, l *snapshot.Listener, earlier *Authenticator, log zerolog.Logger) (*Authenticator, error) {
	d := &Authenticator{listener: l}
	for _, ns := range s.Namespaces {
		if l.Serves(ns) {
			d.namespaces = append(d.namespaces, ns)
		}
	}
	var err error
	if l.TLS != nil {
		if d.clientCAs, d.pair, err = keyfile.WatchTLS(l.TLS.ClientCA, l.TLS.Cert, l.TLS.Key, log); err != nil {
			return nil, err
		}
	}
	if l.SASL == nil || l.SASL.OAuth == nil {
		return d, nil
	}
	if earlier != nil && earlier.tokens != nil && earlier.tokens.OAuth == *l.SASL.OAuth {
		d.tokens = earlier.tokens
		return d, nil
	}
	d.tokens = &tokenChecker{OAuth: *l.SASL.OAuth}
	if d.tokens.keys, err = newKeySource(*l.SASL.OAuth, log); err != nil {
		return nil, err
	}
	return d, nil
}

// Bootstrap is the node of a connection that is for no broker in particular.
const Bootstrap int32 = -1

// ClientConn is a client that is ready to speak Kafka.
type ClientConn struct {
	Conn net.Conn // the socket itself, or a *tls.Conn
	// Remote and Local are the ends of the client's own connection, which a trusted proxy may have reported.
	Remote, Local netip.AddrPort
	// Node is the broker that the client's SNI names, or Bootstrap.
	Node int32

	proof clientProof
}

// clientProof is a client's certificate chain, and against what and when it was verified.
type clientProof struct {
	chain []*x509.Certificate // empty: none was asked for
	roots *x509.CertPool
	at    time.Time
}

// Accept reads the PROXY protocol header and runs the TLS handshake, where the listener has them. The caller sets
// conn's deadline and closes it. The addresses are valid even with an error.
func (d *Authenticator) Accept(ctx context.Context, conn net.Conn) (ClientConn, error) {
	a := ClientConn{Conn: conn, Remote: addrPort(conn.RemoteAddr()), Local: addrPort(conn.LocalAddr()), Node: Bootstrap}
	peer := a.Remote.Addr().WithZone("")
	if slices.ContainsFunc(d.listener.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(peer) }) {
		header, err := readProxyHeader(conn)
		if err != nil {
			return a, err
		}
		if source, destination, ok := header.TCPAddrs(); ok && header.Command.IsProxy() {
			a.Remote, a.Local = addrPort(source), addrPort(destination)
		}
	}
	if d.pair == nil {
		return a, nil
	}
	err := d.secure(ctx, &a)
	return a, err
}

func addrPort(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr)
	ap := tcp.AddrPort()
	return netip.AddrPortFrom(ap.Addr().Unmap(), ap.Port())
}

func (d *Authenticator) secure(ctx context.Context, a *ClientConn) error {
	var unrouted error
	secured := tls.Server(a.Conn, &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if a.Node, unrouted = d.route(hello.ServerName); unrouted != nil {
				return new(tls.Config), nil // having no certificate is what sends the alert unrecognized_name
			}
			config := d.serverConfig()
			a.proof.roots = config.ClientCAs
			return config, nil
		},
	})
	err := secured.HandshakeContext(ctx)
	if unrouted != nil {
		return unrouted
	}
	if err != nil {
		return explainHandshake(err)
	}
	a.Conn, a.proof.chain, a.proof.at = secured, secured.ConnectionState().PeerCertificates, time.Now()
	return nil
}

func (d *Authenticator) serverConfig() *tls.Config {
	config := &tls.Config{
		Certificates: []tls.Certificate{*d.pair.Get()},
		MinVersion:   tls.VersionTLS12,
		// Connections are long, so resumption would save little, and each one is checked against today's files.
		SessionTicketsDisabled: true,
		// Small first records help a browser start drawing. A Kafka client needs the whole frame.
		DynamicRecordSizingDisabled: true,
	}
	if d.clientCAs == nil {
		return config
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, d.clientCAs.Get()
	if d.listener.SASL == nil {
		// Refused within the handshake, a stranger gets an alert, which clients report as failed authentication.
		config.VerifyConnection = func(state tls.ConnectionState) error {
			_, err := d.namespaceOf(certified(state.PeerCertificates[0]))
			return err
		}
	}
	return config
}

func explainHandshake(err error) error {
	if _, ok := errors.AsType[*Refusal](err); ok {
		return err
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		claimed := certified(untrusted.UnverifiedCertificates[0]).Principal()
		return refuse(BadCertificate, claimed, "the client's certificate is not trusted").because(clip(untrusted.Err.Error()))
	}
	if strings.HasSuffix(err.Error(), "didn't provide a certificate") { // crypto/tls has no type for it
		return refuse(BadCertificate, "", "the client showed no certificate")
	}
	// OpenSSL sends its alert in the clear, which TLS 1.3 reads as a bad record.
	for _, alert := range []string{"bad record MAC", "remote error: tls: bad certificate", "remote error: tls: unknown certificate"} {
		if strings.Contains(err.Error(), alert) {
			return fmt.Errorf("the client ended the TLS handshake, probably because it does not accept this listener's certificate: %w", err)
		}
	}
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		if wire.LooksLikeProxy(record.RecordHeader[:]) {
			return wire.ErrLooksLikeProxy
		}
		return fmt.Errorf("the client does not speak TLS, which this listener needs: %w", err)
	}
	return fmt.Errorf("TLS handshake with the client: %w", err)
}

// route maps an SNI name to a node. It says nothing of who the client is.
func (d *Authenticator) route(name string) (int32, error) {
	l := d.listener
	if l.BrokerHosts == "" || strings.EqualFold(name, l.AdvertisedHost) {
		return Bootstrap, nil
	}
	before, after, _ := strings.Cut(strings.ToLower(l.BrokerHosts), "{id}")
	digits, starts := strings.CutPrefix(strings.ToLower(name), before)
	digits, ends := strings.CutSuffix(digits, after)
	if id, err := strconv.ParseUint(digits, 10, 31); starts && ends && err == nil && strconv.FormatUint(id, 10) == digits {
		return int32(id), nil
	}
	asked := fmt.Sprintf("asked for host %q by SNI", clip(name))
	if name == "" {
		asked = "sent no SNI name, as when it is given an IP address"
	}
	return Bootstrap, fmt.Errorf("the client %s; this listener serves %s and %s", asked, l.AdvertisedHost, l.BrokerHosts)
}
