package event

import (
	"context"
	"encoding/json"
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/logqueue"
)

// Wiring is what the options of package proxy set.
type Wiring struct {
	Log      zerolog.Logger  // must not block
	LogQueue *logqueue.Queue // what Log writes to, or nil
	Observer Observer
	// ServesAdmin says that Observer acts on the admin and audit settings. Otherwise the server warns that they
	// are ignored.
	ServesAdmin bool
	// Console serves the listeners with protocol: console. Without it they answer 501.
	Console Handler
	// Violations, if set, returns a namespace's recent violations as JSON, or nil. They are kept with its activity.
	Violations func(namespace string) json.RawMessage

	Registerer prometheus.Registerer // nil: the server keeps no metrics of its own
	OnDecision []func(Decision)
	OnClose    []func(c Close, cause error)

	Listen func(ctx context.Context, network, address string) (net.Listener, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}
