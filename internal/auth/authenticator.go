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
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// Authenticator authenticates the clients of one listener, as one snapshot configures it.
type Authenticator struct {
	listener   *snapshot.Listener
	namespaces []*snapshot.Namespace // those that the listener can lead to

	pair      *filewatch.Value[*tls.Certificate] // nil: no TLS
	clientCAs *filewatch.Value[*x509.CertPool]   // nil: no client certificates
	tokens    *tokenChecker                      // nil: the gateway checks no tokens
}

// newAuthenticator reads the listener's key files. It reuses the token keys that the listener's earlier authenticator,
// if any, has fetched, because the issuer may be down now.
func newAuthenticator(s *snapshot.Snapshot, l *snapshot.Listener, earlier *Authenticator, log zerolog.Logger) (*Authenticator, error) {
	a := &Authenticator{listener: l}
	for _, ns := range s.Namespaces {
		if l.Serves(ns) {
			a.namespaces = append(a.namespaces, ns)
		}
	}
	var err error
	if l.TLS != nil {
		if a.clientCAs, err = l.TLS.Authorities().Watch(log); err != nil {
			return nil, err
		}
		if a.pair, err = l.TLS.Pair().Watch(log); err != nil {
			return nil, err
		}
	}
	if l.SASL == nil || l.SASL.OAuth == nil {
		return a, nil
	}
	if earlier != nil && earlier.tokens != nil && earlier.tokens.OAuth == *l.SASL.OAuth {
		a.tokens = earlier.tokens
		return a, nil
	}
	a.tokens = &tokenChecker{OAuth: *l.SASL.OAuth}
	if a.tokens.keys, err = newKeySource(*l.SASL.OAuth, log); err != nil {
		return nil, err
	}
	return a, nil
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

	cert clientCert
}

// clientCert is a client's certificate chain, and against what and when it was verified.
type clientCert struct {
	chain []*x509.Certificate // empty: none was asked for
	roots *x509.CertPool
	at    time.Time
}

// Accept reads the PROXY protocol header and runs the TLS handshake, where the listener has them. The caller sets
// conn's deadline and closes it. The returned addresses are valid even with an error.
func (a *Authenticator) Accept(ctx context.Context, conn net.Conn) (ClientConn, error) {
	client := ClientConn{Conn: conn, Remote: addrPort(conn.RemoteAddr()), Local: addrPort(conn.LocalAddr()), Node: Bootstrap}
	peer := client.Remote.Addr().WithZone("")
	if slices.ContainsFunc(a.listener.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(peer) }) {
		header, err := readProxyHeader(conn)
		if err != nil {
			return client, err
		}
		if source, destination, ok := header.TCPAddrs(); ok && header.Command.IsProxy() {
			client.Remote, client.Local = addrPort(source), addrPort(destination)
		}
	}
	if a.pair == nil {
		return client, nil
	}
	err := a.handshakeTLS(ctx, &client)
	return client, err
}

func addrPort(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr)
	ap := tcp.AddrPort()
	return netip.AddrPortFrom(ap.Addr().Unmap(), ap.Port())
}

// handshakeTLS runs the server's side of the handshake, and stores the TLS connection, node and certificate in client.
func (a *Authenticator) handshakeTLS(ctx context.Context, client *ClientConn) error {
	var routeErr error
	tlsConn := tls.Server(client.Conn, &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if client.Node, routeErr = a.nodeForSNI(hello.ServerName); routeErr != nil {
				return new(tls.Config), nil // having no certificate is what sends the alert unrecognized_name
			}
			config := a.serverConfig()
			client.cert.roots = config.ClientCAs
			return config, nil
		},
	})
	err := tlsConn.HandshakeContext(ctx)
	if routeErr != nil {
		return routeErr
	}
	if err != nil {
		return explainHandshake(err)
	}
	client.Conn, client.cert.chain, client.cert.at = tlsConn, tlsConn.ConnectionState().PeerCertificates, time.Now()
	return nil
}

func (a *Authenticator) serverConfig() *tls.Config {
	config := &tls.Config{
		Certificates: []tls.Certificate{*a.pair.Get()},
		MinVersion:   tls.VersionTLS12,
		// Connections are long, so resumption would save little, and each one is checked against the current files.
		SessionTicketsDisabled: true,
		// Small first records help a browser start drawing. A Kafka client needs the whole frame.
		DynamicRecordSizingDisabled: true,
	}
	if a.clientCAs == nil {
		return config
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, a.clientCAs.Get()
	if a.listener.SASL == nil {
		// An unknown principal is refused within the handshake: clients report that alert as failed authentication.
		config.VerifyConnection = func(state tls.ConnectionState) error {
			_, err := a.namespaceOf(identityFromCert(state.PeerCertificates[0]))
			return err
		}
	}
	return config
}

// explainHandshake turns a TLS handshake error into a Refusal, or into a message that names the likely cause.
func explainHandshake(err error) error {
	if _, ok := errors.AsType[*Refusal](err); ok {
		return err
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		claimed := identityFromCert(untrusted.UnverifiedCertificates[0]).Principal()
		return refuse(BadCertificate, claimed, "the client's certificate is not trusted").withPrivate(truncate(untrusted.Err.Error()))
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

// nodeForSNI maps an SNI name to a node. It says nothing of who the client is.
func (a *Authenticator) nodeForSNI(name string) (int32, error) {
	l := a.listener
	if l.BrokerHosts == "" || strings.EqualFold(name, l.AdvertisedHost) {
		return Bootstrap, nil
	}
	before, after, _ := strings.Cut(strings.ToLower(l.BrokerHosts), "{id}")
	digits, starts := strings.CutPrefix(strings.ToLower(name), before)
	digits, ends := strings.CutSuffix(digits, after)
	if id, err := strconv.ParseUint(digits, 10, 31); starts && ends && err == nil && strconv.FormatUint(id, 10) == digits {
		return int32(id), nil
	}
	asked := fmt.Sprintf("asked for host %q by SNI", truncate(name))
	if name == "" {
		asked = "sent no SNI name, as when it is given an IP address"
	}
	return Bootstrap, fmt.Errorf("the client %s; this listener serves %s and %s", asked, l.AdvertisedHost, l.BrokerHosts)
}
