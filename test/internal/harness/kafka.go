//go:build unix

package harness

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
)

// Plaintext names the listener that every broker has. The brokers and the harness use it without a login, so a cluster
// with an authorizer needs User:ANONYMOUS among its super.users.
const Plaintext = "PLAINTEXT"

const (
	controller           = "CONTROLLER"
	separateControllerID = 1000
)

// KafkaOptions describes a cluster. The zero value is one Kafka 4 broker.
type KafkaOptions struct {
	Version    Version
	Brokers    int               // node ids run from 1; each is a controller too, so one of three may be down
	Properties map[string]string // replace or add to the broker's properties
	Listeners  []Listener        // beside Plaintext
	FormatArgs []string          // for `kafka-storage format`, such as --add-scram
	JVM        []string          // replace the flags for a quick start and a small heap, which do not suit a benchmark
	// Controller, unless it is nil, makes the controller a process of its own. It gets these properties and not Properties.
	Controller map[string]string
}

// Listener is one more listener on every broker.
type Listener struct {
	Name       string
	Protocol   string                // default PLAINTEXT
	Advertised func(node int) string // host:port; default: the address it is bound to
	Port       int                   // of node 1, the others following; default: a free one
}

// Kafka is a running KRaft cluster.
type Kafka struct {
	Version Version
	Brokers []*Broker // node id N is at index N-1
}

// Broker is one node. Its Process is the latest run: Kill or Stop it, then Restart.
type Broker struct {
	*Process
	ID        int
	addresses map[string]string
	command   Command
	owner     testing.TB
}

// StartKafka starts a cluster that lasts until t ends, and returns when every broker knows of all the others.
func StartKafka(t testing.TB, options KafkaOptions) *Kafka {
	t.Helper()
	k := &Kafka{Version: cmp.Or(options.Version, Kafka4)}
	listeners := append([]Listener{{Name: Plaintext}, {Name: controller}}, options.Listeners...)
	for id := 1; id <= max(options.Brokers, 1); id++ {
		b := &Broker{ID: id, addresses: map[string]string{}, owner: t}
		first := ports.Range(t, len(listeners))
		for i, l := range listeners {
			b.addresses[l.Name] = Loopback(first + i)
			if l.Port != 0 {
				b.addresses[l.Name] = Loopback(l.Port + id - 1)
			}
		}
		k.Brokers = append(k.Brokers, b)
	}
	if options.JVM == nil {
		options.JVM = quickJVM()
	}

	nodes, voters := k.Brokers, k.Brokers
	if options.Controller != nil {
		voters = []*Broker{{ID: separateControllerID, addresses: map[string]string{controller: Loopback(ports.Range(t, 1))}}}
		nodes = slices.Concat(voters, k.Brokers)
	}

	clusterID := newClusterID()
	var formats []*Process
	for _, b := range nodes {
		dir := t.TempDir()
		properties := k.properties(b, voters, listeners, dir)
		if b.ID == separateControllerID {
			delete(properties, "inter.broker.listener.name")
			maps.Copy(properties, options.Controller)
		} else {
			maps.Copy(properties, options.Properties)
		}
		file := WriteProperties(t, filepath.Join(dir, "server.properties"), properties)
		format := append([]string{"kafka.tools.StorageTool", "format", "-t", clusterID, "-c", file}, options.FormatArgs...)
		formats = append(formats, k.Version.Java(t, format...).Start(t))
		b.command = java(options.JVM, k.Version.Classpath(t), []string{"kafka.Kafka", file})
		b.command.Name = fmt.Sprintf("broker %d", b.ID)
	}
	for _, format := range formats {
		if r := format.Wait(t, Timeout); r.ExitCode != 0 {
			t.Fatalf("formatting a broker's storage: exit status %d", r.ExitCode)
		}
	}
	for _, b := range nodes {
		b.Process = b.command.Start(t)
	}
	for _, b := range k.Brokers {
		b.Await(t, func() error { return b.serving(len(k.Brokers)) })
	}
	return k
}

func (k *Kafka) properties(b *Broker, voters []*Broker, listeners []Listener, dir string) map[string]string {
	var roles, quorum, bound, advertised, protocols []string
	for _, voter := range voters {
		quorum = append(quorum, fmt.Sprintf("%d@%s", voter.ID, voter.Address(controller)))
	}
	isBroker, isController := slices.Contains(k.Brokers, b), slices.Contains(voters, b)
	if isBroker {
		roles = append(roles, "broker")
	}
	if isController {
		roles = append(roles, "controller")
	}
	for _, l := range listeners {
		protocols = append(protocols, l.Name+":"+cmp.Or(l.Protocol, "PLAINTEXT"))
		if l.Name == controller && !isController || l.Name != controller && !isBroker {
			continue
		}
		address := b.Address(l.Name)
		bound = append(bound, l.Name+"://"+address)
		if l.Advertised != nil {
			address = l.Advertised(b.ID)
		}
		advertised = append(advertised, l.Name+"://"+address)
	}
	replicas, inSync := strconv.Itoa(min(len(k.Brokers), 3)), strconv.Itoa(min(len(k.Brokers), 2))
	return map[string]string{
		"process.roles":                  strings.Join(roles, ","),
		"node.id":                        strconv.Itoa(b.ID),
		"log.dirs":                       filepath.Join(dir, "data"),
		"controller.quorum.voters":       strings.Join(quorum, ","),
		"controller.listener.names":      controller,
		"inter.broker.listener.name":     Plaintext,
		"listeners":                      strings.Join(bound, ","),
		"advertised.listeners":           strings.Join(advertised, ","),
		"listener.security.protocol.map": strings.Join(protocols, ","),

		"offsets.topic.replication.factor":                 replicas,
		"offsets.topic.num.partitions":                     "3",
		"transaction.state.log.replication.factor":         replicas,
		"transaction.state.log.min.isr":                    inSync,
		"transaction.state.log.num.partitions":             "3",
		"share.coordinator.state.topic.replication.factor": replicas,
		"share.coordinator.state.topic.min.isr":            inSync,
		"share.coordinator.state.topic.num.partitions":     "3",

		"group.initial.rebalance.delay.ms": "0",
		"log.cleaner.dedupe.buffer.size":   "4194304", // the default takes 128 MiB of the heap
		"log.index.size.max.bytes":         "262144",
	}
}

// Address is where the named listener is bound.
func (b *Broker) Address(listener string) string { return b.addresses[listener] }

// Restart starts the broker again on its data and ports, killing it first if it runs, and waits until it serves.
func (b *Broker) Restart(t testing.TB) {
	t.Helper()
	b.Kill()
	b.Process = b.command.Start(b.owner)
	b.Await(t, func() error { return b.serving(1) })
}

// serving reports whether the broker answers, lists itself, and knows at least so many brokers.
func (b *Broker) serving(brokers int) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address(Plaintext)))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	reply, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil {
		return fmt.Errorf("broker %d: %w", b.ID, err)
	}
	listed := slices.ContainsFunc(reply.Brokers, func(known kmsg.MetadataResponseBroker) bool { return int(known.NodeID) == b.ID })
	if !listed || len(reply.Brokers) < brokers {
		return fmt.Errorf("broker %d knows only %v", b.ID, reply.Brokers)
	}
	return nil
}

// Addresses lists where each broker has bound the named listener.
func (k *Kafka) Addresses(listener string) []string {
	var addresses []string
	for _, b := range k.Brokers {
		addresses = append(addresses, b.Address(listener))
	}
	return addresses
}

// Bootstrap is the Plaintext addresses, comma-separated.
func (k *Kafka) Bootstrap() string { return strings.Join(k.Addresses(Plaintext), ",") }

// Admin is an admin client that talks to the brokers directly.
func (k *Kafka) Admin(t testing.TB) *kadm.Client {
	t.Helper()
	return kadm.NewClient(Client(t, k.Bootstrap()))
}

// Client is a franz-go client that is closed when t ends. bootstrap is comma-separated.
func Client(t testing.TB, bootstrap string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	// kadm answers from metadata up to this age, and tests look at what they have only just changed.
	base := []kgo.Opt{kgo.SeedBrokers(strings.Split(bootstrap, ",")...), kgo.MetadataMinAge(10 * time.Millisecond)}
	client, err := kgo.NewClient(append(base, options...)...)
	testkit.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

// Loopback is the address of a port on 127.0.0.1.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// WriteProperties writes a Java properties file and returns its path. Values are not escaped.
func WriteProperties(t testing.TB, path string, properties map[string]string) string {
	t.Helper()
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&text, "%s=%s\n", key, properties[key])
	}
	return WriteFile(t, path, text.String())
}

func newClusterID() string {
	id := make([]byte, 16)
	_, _ = rand.Read(id[1:]) // The first byte stays 0: an id that starts with "-" would be read as a flag.
	return base64.RawURLEncoding.EncodeToString(id)
}
