package proxy

import (
	"context"
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/logqueue"
)

// Option changes how [New] builds a Server. Options may come in any order. If one is given twice the last counts,
// except for [WithHooks].
//
// Use the With functions to make one. Its underlying type names an internal type, and is not for use outside this
// module.
type Option func(*event.Wiring)

// WithLogger has refusals, closed connections, changes in the clusters and warnings about the configuration logged.
// The default is silence.
//
// No request waits for the logger: lines reach it through a queue, from one goroutine. If it falls too far behind,
// lines are dropped and counted. [New], [Server.Reload] and stopping each give it up to two seconds to catch up. If it
// is still blocked when the server has stopped, that goroutine stays until it returns.
func WithLogger(log zerolog.Logger) Option {
	return func(w *event.Wiring) {
		w.LogQueue = logqueue.ForLogger(log)
		w.Log = zerolog.New(w.LogQueue).Level(log.GetLevel())
	}
}

// WithRegisterer has [New] register the gateway's metrics of traffic, decisions, connections and clusters, under the
// names that the topicwarden command gives them. It adds no Go or process collector. New fails if a name is taken,
// so servers that share a registry each need a label of their own, from [prometheus.WrapRegistererWith]. The metrics
// are unregistered when the server has stopped. Without a registerer nothing is counted.
func WithRegisterer(registerer prometheus.Registerer) Option {
	return func(w *event.Wiring) { w.Registerer = registerer }
}

// WithListener has every port opened by listen: the listeners' bootstrap addresses, and the port of each broker as it
// becomes known. The network is always "tcp". The server closes what listen returns, and adds the configured TLS
// itself. It holds a lock during the call, so listen must return promptly and must not call the server's methods.
//
// Connections must support deadlines. Only a [*net.TCPConn] gets vectored writes and splice.
func WithListener(listen func(ctx context.Context, network, address string) (net.Listener, error)) Option {
	return func(w *event.Wiring) { w.Listen = listen }
}

// WithDialer has every connection to a broker opened by dial: those made for clients, and those of the gateway's own
// client. So is every connection to a schema registry. The network is always "tcp", and the server adds the
// configured TLS and SASL itself. Dial is called from many goroutines at once.
// As with [net.Dialer.DialContext], ctx bounds the dial and not the connection's life.
//
// Connections must support deadlines. Only a [*net.TCPConn] gets vectored writes and splice.
func WithDialer(dial func(ctx context.Context, network, address string) (net.Conn, error)) Option {
	return func(w *event.Wiring) { w.Dial = dial }
}

// applyOptions returns what the options set, with defaults for the rest.
func applyOptions(options []Option) event.Wiring {
	w := event.Wiring{Log: zerolog.Nop(), Observer: event.NopObserver{}}
	for _, option := range options {
		option(&w)
	}
	if w.Listen == nil {
		w.Listen = new(net.ListenConfig).Listen
	}
	if w.Dial == nil {
		w.Dial = new(net.Dialer).DialContext
	}
	return w
}
