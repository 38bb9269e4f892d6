package governance

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
)

// Question is something that a client might do. The explain and test commands both ask it of [Explain].
type Question struct {
	Kind naming.Kind
	Name string
	// Operation is one of Kafka's, or auto_create. Empty asks about each that a namespace can refuse.
	Operation string

	// Principal is who asks. Empty leaves permissions out, and access.Anonymous is a client without a login.
	Principal   string
	Memberships []string
	Host        netip.Addr
	// ACLs are the namespace's stored ones, if ACLsRead.
	ACLs     *access.ACLs
	ACLsRead bool
	// Admitted says that the caller has checked the principal's login and permission. Only CEL rules then look at it.
	Admitted bool

	// These are what a creation or a change asks for, or what a deleted topic has. A count of zero or less is not given.
	Partitions        int32
	ReplicationFactor int16
	Configs           map[string]string

	Client   Client
	Producer Producer
	// Isolation is the level at which a topic is read. Empty is not judged.
	Isolation string
}

// Client is what a client says of itself. What it leaves empty is not judged.
type Client struct{ ID, Software, Version string }

// Producer says how records are written. What it leaves empty or nil is not judged.
type Producer struct {
	Acks, Compression string
	Idempotent, Key   *bool
	Headers           []string
}

const autoCreate = "auto_create"

// operationsOn lists the operations on a kind of name, the one that matters most first.
func operationsOn(kind naming.Kind) []string {
	switch kind {
	case naming.Group:
		return []string{"read", "describe", "delete", "describe_configs", "alter_configs"}
	case naming.TransactionalID:
		return []string{"write", "describe"}
	default:
		return []string{"create", autoCreate, "write", "delete", "read", "describe", "describe_configs", "alter", "alter_configs"}
	}
}

// resourceType is the type that grants and ACLs give the question's name.
func (q Question) resourceType() access.ResourceType {
	return [...]access.ResourceType{naming.Topic: access.Topic, naming.Group: access.Group, naming.TransactionalID: access.TransactionalID}[q.Kind]
}

// Subject names what the question is about, such as `topic "shop.orders"`.
func (q Question) Subject() string {
	return fmt.Sprintf("%s %q", access.Word(q.resourceType()), q.Name)
}

// Check fails for a question with a value that is unknown, or that its operation would ignore.
func (q Question) Check() error {
	if known := operationsOn(q.Kind); q.Operation != "" && !slices.Contains(known, q.Operation) {
		return fmt.Errorf("a %s has no operation %q; %s", access.Word(q.resourceType()), q.Operation, yamlfile.Suggest(q.Operation, known))
	}
	p := q.Producer
	for _, detail := range []struct {
		what       string
		given      bool
		operations []string
	}{
		{"partitions", q.Partitions > 0, []string{"create", "alter", "delete"}},
		{"a replication factor", q.ReplicationFactor > 0, []string{"create", "delete"}},
		{"configs", len(q.Configs) > 0, []string{"create", "alter_configs", "delete"}},
		{"acks, idempotence, compression, a key or headers", p.Acks+p.Compression != "" || p.Idempotent != nil || p.Key != nil || p.Headers != nil, []string{"write"}},
		{"an isolation level", q.Isolation != "", []string{"read"}},
	} {
		if detail.given && (q.Kind != naming.Topic || q.Operation != "" && !slices.Contains(detail.operations, q.Operation)) {
			return fmt.Errorf("%s can only be given for a topic, and the operations %q", detail.what, detail.operations)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(q.Configs)) {
		if key == rule.PartitionsKey || key == rule.ReplicationFactorKey {
			return fmt.Errorf("%s is no topic config; give it as partitions or the replication factor", key)
		}
	}
	if _, known := acksValues()[p.Acks]; !known && p.Acks != "" {
		return fmt.Errorf("acks must be 0, 1 or all, not %q", p.Acks)
	}
	if _, known := record.ParseCodec(p.Compression); !known && p.Compression != "" {
		return fmt.Errorf("compression must be none, gzip, snappy, lz4 or zstd, not %q", p.Compression)
	}
	if !slices.Contains([]string{"", rule.ReadCommitted, rule.ReadUncommitted}, q.Isolation) {
		return fmt.Errorf("the isolation level must be read_committed or read_uncommitted, not %q", q.Isolation)
	}
	if (q.Client.Software == "") != (q.Client.Version == "") {
		return errors.New("a client's software and its version must be given together")
	}
	if name, typed := strings.CutPrefix(q.Principal, "User:"); typed && q.Operation != "" {
		return fmt.Errorf("a principal is a name with no type: write %q", name)
	}
	if q.Principal == "" && (len(q.Memberships) > 0 || q.Host.IsValid()) {
		return errors.New("memberships and a host need a principal")
	}
	return nil
}

func acksValues() map[string]int16 { return map[string]int16{"0": 0, "1": 1, "all": -1, "-1": -1} }

// login is the principal as CEL rules see it, which is empty without a login.
func (q Question) login() string {
	if q.Principal == access.Anonymous {
		return ""
	}
	return q.Principal
}
