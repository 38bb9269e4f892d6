package preflight

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// visit is the result of connecting to one address.
type visit struct {
	address string
	id      string           // the cluster's
	brokers map[int32]string // their addresses, by node id

	err    error
	remedy string // empty where the address did not take the connection
}

// checkBrokers tries each bootstrap address and then each broker. It returns the first visit that worked, or nil.
func (c *checker) checkBrokers(ctx context.Context) *visit {
	own, err := newConnector(c.cluster.Upstream)
	if err != nil {
		c.add(Failed, err.Error(), "correct the cluster's tls and sasl")
		return nil
	}
	defer own.close()

	var first *visit
	for _, v := range own.visitAll(ctx, c.cluster.Bootstrap) {
		if v.err == nil && first == nil {
			first = &v
		}
		c.reportVisit("bootstrap address", v, first, "correct bootstrap, or let this host reach that address")
	}
	if first == nil {
		return nil
	}
	nodes := slices.Sorted(maps.Keys(first.brokers))
	addresses := make([]string, len(nodes))
	for i, node := range nodes {
		addresses[i] = first.brokers[node]
	}
	for i, v := range own.visitAll(ctx, addresses) {
		c.reportVisit(fmt.Sprintf("broker %d at", nodes[i]), v, first,
			"let this host reach that address, or correct the broker's advertised.listeners")
	}
	return first
}

// reportVisit fails a visit that found another cluster than the first.
func (c *checker) reportVisit(what string, v visit, first *visit, ifUnreachable string) {
	what += " " + v.address
	switch {
	case v.err != nil && v.remedy == "":
		c.add(Failed, fmt.Sprintf("%s: %v", what, v.err), ifUnreachable)
	case v.err != nil:
		c.add(Failed, fmt.Sprintf("%s: %v", what, v.err), v.remedy)
	case v.id != first.id:
		c.add(Failed, fmt.Sprintf("%s has the cluster id %s, and %s has %s", what, v.id, first.address, first.id),
			"list the brokers of one cluster in bootstrap, and have each advertise its own address")
	default:
		c.add(Passed, what+" answers"+describeSecurity(c.cluster.Upstream), "")
	}
}

// checkNamespaceLogins tries, at one address, each way of connecting that a namespace has of its own.
func (c *checker) checkNamespaceLogins(ctx context.Context, address string) {
	for _, ns := range c.namespaces {
		if ns.Upstream == c.cluster.Upstream {
			continue
		}
		v := visit{remedy: "correct its tls and sasl"}
		own, err := newConnector(ns.Upstream)
		if v.err = err; err == nil {
			v = own.visit(ctx, address)
			own.close()
		}
		if v.err != nil {
			c.add(Failed, fmt.Sprintf("namespace %s: %v", ns.Name, v.err), "under the namespace's upstream: "+cmp.Or(v.remedy, "try again"))
		} else {
			c.add(Passed, "namespace "+ns.Name+" connects"+describeSecurity(ns.Upstream), "")
		}
	}
}

func describeSecurity(up snapshot.Upstream) (text string) {
	if up.TLS != nil {
		text = " over TLS"
	}
	if up.SASL != nil {
		text += fmt.Sprintf(" with the %s login %q", up.SASL.Mechanism, up.SASL.Name())
	}
	return text
}

// connector connects as the gateway does, but a step at a time, so that a failure shows which setting is wrong.
type connector struct {
	tls   *brokerauth.ClientTLS // nil: plaintext
	login *brokerauth.Login     // nil: none
}

func newConnector(up snapshot.Upstream) (c connector, err error) {
	if up.TLS != nil {
		c.tls, err = brokerauth.NewClientTLS(*up.TLS, zerolog.Nop())
	}
	if up.SASL != nil && err == nil {
		c.login, err = brokerauth.NewLogin(*up.SASL, zerolog.Nop())
	}
	return c, err
}

func (c connector) close() {
	if c.login != nil {
		c.login.Close()
	}
}

// visitAll visits the addresses at the same time.
func (c connector) visitAll(ctx context.Context, addresses []string) []visit {
	visits := make([]visit, len(addresses))
	var visiting sync.WaitGroup
	for i, address := range addresses {
		visiting.Go(func() { visits[i] = c.visit(ctx, address) })
	}
	visiting.Wait()
	return visits
}

func (c connector) visit(ctx context.Context, address string) visit {
	failed := func(err error, remedy string) visit { return visit{address: address, err: err, remedy: remedy} }
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return failed(err, "")
	}
	defer tcp.Close()
	_ = tcp.SetDeadline(time.Now().Add(timeout)) // it fails only on a socket that is closed

	broker := api.Direct{Socket: tcp, ClientID: "topicwarden"}
	if c.tls != nil {
		if broker.Socket, err = c.tls.Handshake(ctx, tcp, address); err != nil {
			return failed(err, tlsRemedy(err))
		}
	}
	if _, err := new(kmsg.ApiVersionsRequest).RequestWith(ctx, broker); err != nil {
		err = fmt.Errorf("no answer to ApiVersions: %w", err)
		if c.tls != nil { // under TLS 1.3, this is when a client learns that its certificate was refused
			return failed(err, needsCertificate+"; or else this is not Kafka's port")
		}
		return failed(err, "if the port has TLS, add `tls: {}`; or else this is not Kafka's port")
	}
	if c.login != nil {
		if _, err := c.login.LogIn(ctx, broker, address); err != nil {
			return failed(err, "correct the mechanism or the credentials under sasl, or remove sasl if the port has no login")
		}
	}
	// Version 4 is the oldest that the gateway's own client uses.
	metadata, err := (&kmsg.MetadataRequest{Version: 4, Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, broker)
	switch {
	case err != nil && c.login == nil:
		return failed(fmt.Errorf("no answer to Metadata: %w", err), "the port seems to want a login: add sasl")
	case err != nil:
		return failed(fmt.Errorf("no answer to Metadata: %w", err), "see the broker's log for why it closes the connection after the login")
	case len(metadata.Brokers) == 0:
		return failed(errors.New("it knows of no brokers"), "wait until the cluster has started")
	}
	v := visit{address: address, brokers: map[int32]string{}}
	if metadata.ClusterID != nil {
		v.id = *metadata.ClusterID
	}
	for _, b := range metadata.Brokers {
		v.brokers[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
	}
	return v
}

const needsCertificate = "if the broker wants a client certificate, give one that it trusts as tls.cert and tls.key"

func tlsRemedy(err error) string {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, unknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	_, otherHost := errors.AsType[x509.HostnameError](err)
	switch {
	case unknownAuthority:
		return "give the authority that signed the broker's certificate as tls.ca or tls.truststore"
	case otherHost:
		return "reach the broker by a name in its certificate, or issue it one for this name"
	case unverified:
		return "renew the broker's certificate, or correct this host's clock"
	case strings.Contains(err.Error(), "remote error"): // crypto/tls has no exported type for an alert that it received
		return needsCertificate
	default:
		return "if the port has no TLS, remove tls or use the port that has"
	}
}
