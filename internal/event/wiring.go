package event

import (
	"context"
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
)

// Wiring is what the options of package proxy set.
type Wiring struct {
	Log      zerolog.Logger
	Observer Observer
	// ServesAdmin says that Observer acts on the admin and audit settings. Otherwise the server warns that they
	// are ignored.
	ServesAdmin bool

	Registerer prometheus.Registerer // nil: the server keeps no metrics of its own
	OnDecision []func(Decision)
	OnClose    []func(c Close, cause error)

	Listen func(ctx context.Context, network, address string) (net.Listener, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}
