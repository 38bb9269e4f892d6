// Package snapshot holds a checked and compiled configuration. Package config builds one; everything else only
// reads it. It is a package of its own so that these types can change while config's exported API does not.
package snapshot

import "time"

// Snapshot is one whole configuration, with every default filled in and every path absolute. It never changes
// after loading: a reload builds another.
type Snapshot struct {
	Clusters   []*Cluster   // sorted by name
	Namespaces []*Namespace // sorted by name
	Listeners  []*Listener  // in file order

	// HighestFence is the greatest that any namespace has.
	HighestFence Fence

	// MetadataPolicyViolation makes Metadata refuse a name with POLICY_VIOLATION, not INVALID_TOPIC_EXCEPTION.
	MetadataPolicyViolation bool

	Admin  Admin
	Audit  Audit
	Limits Limits
	Log    Log

	// WithoutSecrets says that secrets and the files of keys and users were not read, so nothing can connect or serve.
	WithoutSecrets bool
	// Warnings are things that load but that an operator should know about, one sentence each.
	Warnings []string
	// Baselines are the files that policies name as their baseline, by policy.
	Baselines map[string]string
	// TeamsMaySet are the further keys that a team's file may set.
	TeamsMaySet []string
	// ReloadOnSignal means that a change to Files is not enough to reload.
	ReloadOnSignal bool
	// Dir is the folder of the config.
	Dir string
	// Files are the files and folders that were read to build this snapshot.
	Files []string
	// Hash identifies the contents of Files.
	Hash string
}

// Admin is the HTTP port for metrics, health and the console.
type Admin struct {
	Address string // empty: no admin port
	Token   Secret // empty: off loopback, only metrics and health are served
	// Activity keeps activity on clusters that have no store too.
	Activity bool
	Pprof    bool

	CompactMetrics bool // fewer series for each namespace
}

// Audit is where the audit trail goes.
type Audit struct {
	File     string // empty: no file
	Webhooks []Webhook
}

// Webhook is one receiver of the audit trail.
type Webhook struct {
	URL        Secret // a chat service's URL is its credential
	Slack      bool
	Namespaces []string // empty: all
}

// Limits bound what peers can make the gateway hold.
type Limits struct {
	MaxRequest   int           // bytes in one request frame
	MaxReply     int           // bytes in one reply that is held whole; streamed Fetch replies have no limit
	BufferMemory int           // bytes of frames held, over all connections; at least twice MaxRequest
	Connections  int           // client connections, over all listeners
	IdleTimeout  time.Duration // a connection with nothing outstanding is closed after this long
	DrainTimeout time.Duration // how long requests in flight get at shutdown
}

// Log says how much is logged, and how.
type Log struct {
	Level  string // debug, info, warn or error
	Format string // auto, console or json
}

// Rate is bytes a second. Zero is unlimited.
type Rate int64

// DurationOf is how long n bytes take at this rate.
func (r Rate) DurationOf(n int) time.Duration {
	return time.Duration(float64(n) / float64(r) * float64(time.Second))
}

// Namespace returns the namespace of that name, or nil.
func (s *Snapshot) Namespace(name string) *Namespace {
	for _, ns := range s.Namespaces {
		if ns.Name == name {
			return ns
		}
	}
	return nil
}

// NamespaceNames returns the names of the namespaces, sorted.
func (s *Snapshot) NamespaceNames() (names []string) {
	for _, ns := range s.Namespaces {
		names = append(names, ns.Name)
	}
	return names
}

// Sealed carries a Snapshot through an exported type without exposing its fields.
type Sealed struct{ snapshot *Snapshot }

// Seal wraps s.
func Seal(s *Snapshot) *Sealed { return &Sealed{s} }

// Open returns what Seal wrapped, or nil for a nil or zero value.
func Open(s *Sealed) *Snapshot {
	if s == nil {
		return nil
	}
	return s.snapshot
}
