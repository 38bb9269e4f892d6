// Package demo is everything in `topicwarden demo` except the gateway: an embedded cluster, a config with two tenants,
// a tour that checks what it shows, and traffic for the console.
package demo

import (
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/topicwarden/topicwarden/internal/users"
)

//go:embed topicwarden.yaml
var configTemplate string

// The demo takes one block of consecutive ports. Each listener's bootstrap port is followed by three broker ports.
const (
	adminOffset    = 0
	acmeOffset     = 2
	globexOffset   = 6
	loginOffset    = 10
	registryOffset = 14 // acme's schema registry, and then globex's
	blockSize      = 16
	blocksTried    = 100
	lastPort       = 65535
)

// The user of acme who may only read.
const (
	readerName     = "reader"
	readerPassword = "only-a-demo"
)

// Demo is a running cluster, and the config of a gateway in front of it.
type Demo struct {
	// Dir holds ConfigFile and the audit trail, until Close.
	Dir, ConfigFile string
	// Admin, Acme and Globex are the gateway's addresses. AcmeLogin is acme's for clients that log in.
	Admin, Acme, Globex, AcmeLogin string

	// AcmeSchemas and GlobexSchemas are the addresses of the tenants' schema registries.
	AcmeSchemas, GlobexSchemas string

	cluster  *kfake.Cluster
	registry *srfake.Registry
}

// Start starts the cluster and writes the config. The gateway's ports start at port, or further up if those are taken.
func Start(port int) (*Demo, error) {
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(3), kfake.DefaultNumPartitions(3), kfake.AllowAutoTopicCreation(),
		kfake.BrokerConfigs(map[string]string{"auto.create.topics.enable": "true"}),
		kfake.SeedTopics(2, "acme-dev-"+legacyTopic),
	)
	if err != nil {
		return nil, fmt.Errorf("starting the embedded cluster: %w", err)
	}
	d := &Demo{cluster: cluster, registry: srfake.New()}
	if err := d.configure(port); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Demo) configure(port int) error {
	first, err := freeBlock(port)
	if err != nil {
		return err
	}
	if d.Dir, err = os.MkdirTemp("", "topicwarden-demo-"); err != nil {
		return err
	}
	d.ConfigFile = filepath.Join(d.Dir, "topicwarden.yaml")
	d.Admin, d.Acme, d.Globex = loopback(first+adminOffset), loopback(first+acmeOffset), loopback(first+globexOffset)
	d.AcmeLogin = loopback(first + loginOffset)
	d.AcmeSchemas, d.GlobexSchemas = loopback(first+registryOffset), loopback(first+registryOffset+1)
	logins, err := users.New().With(readerName, readerPassword)
	if err != nil {
		return err
	}
	text := strings.NewReplacer(
		"LOGIN_PORT", strconv.Itoa(first+loginOffset), "LOGIN_BROKER_PORT", strconv.Itoa(first+loginOffset+1),
		"REGISTRY_URL", d.registry.URL(), "ACME_SCHEMAS", d.AcmeSchemas, "GLOBEX_SCHEMAS", d.GlobexSchemas,
		"BROKERS", strings.Join(d.cluster.ListenAddrs(), ","),
		"ADMIN_PORT", strconv.Itoa(first+adminOffset),
		"ACME_PORT", strconv.Itoa(first+acmeOffset), "ACME_BROKER_PORT", strconv.Itoa(first+acmeOffset+1),
		"GLOBEX_PORT", strconv.Itoa(first+globexOffset), "GLOBEX_BROKER_PORT", strconv.Itoa(first+globexOffset+1),
	).Replace(configTemplate)
	return errors.Join(os.WriteFile(d.ConfigFile, []byte(text), 0o600), os.WriteFile(filepath.Join(d.Dir, "users.yaml"), logins.Encode(), 0o600))
}

// Broker is the address of the cluster itself, behind the gateway.
func (d *Demo) Broker() string { return d.cluster.ListenAddrs()[0] }

// Close stops the cluster and its schema registry, and removes Dir.
func (d *Demo) Close() error {
	d.cluster.Close()
	d.registry.Close()
	return os.RemoveAll(d.Dir)
}

// freeBlock returns the first port of the first block, starting at from, whose ports can all be bound.
func freeBlock(from int) (int, error) {
	err := fmt.Errorf("ports end at %d", lastPort)
	for first := from; first < from+blocksTried*blockSize && first+blockSize-1 <= lastPort; first += blockSize {
		if err = tryBlock(first); err == nil {
			return first, nil
		}
	}
	return 0, fmt.Errorf("found no %d free ports in a row from %d on: %w", blockSize, from, err)
}

func tryBlock(first int) error {
	for port := first; port < first+blockSize; port++ {
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return err
		}
		defer listener.Close()
	}
	return nil
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
