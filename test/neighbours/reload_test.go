package neighbours

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/proxy"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// breakpoint holds up the first caller of hit after it is set.
type breakpoint struct {
	set              atomic.Bool
	reached, resumed chan struct{}
}

func newBreakpoint() *breakpoint {
	return &breakpoint{reached: make(chan struct{}), resumed: make(chan struct{})}
}

func (b *breakpoint) hit() {
	if b.set.Swap(false) {
		close(b.reached)
		<-b.resumed
	}
}

// stoppingListener's connections hit a breakpoint when the gateway stops one.
type stoppingListener struct {
	net.Listener
	stopping *breakpoint
}

type stoppingConn struct {
	net.Conn
	stopping *breakpoint
}

func (l stoppingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return stoppingConn{conn, l.stopping}, err
}

func (c stoppingConn) SetReadDeadline(at time.Time) error {
	c.stopping.hit()
	return c.Conn.SetReadDeadline(at)
}

func TestNoRequestWaitsForAReload(t *testing.T) {
	t.Parallel()
	binding, stopping := newBreakpoint(), newBreakpoint()
	listen := func(ctx context.Context, network, address string) (net.Listener, error) {
		binding.hit()
		listener, err := new(net.ListenConfig).Listen(ctx, network, address)
		return stoppingListener{listener, stopping}, err
	}
	stub := rig.StartStub(t, 0)
	config := func(other string) string {
		return fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}.{topic}" } } }
namespaces: { "{tenant}": { tenant: [a, %[2]s] } }
listeners: [{ $LISTEN_a, namespace: a }, { $LISTEN_%[2]s, namespace: %[2]s }]`, stub.Address(), other)
	}
	g := rig.StartGateway(t, config("old"), proxy.WithListener(listen))
	open, metadata := g.Dial("a"), &kmsg.MetadataRequest{Version: 12}
	rig.Ask[*kmsg.MetadataResponse](g.Dial("old"), metadata)

	next, reloaded := g.Parse(config("new")), make(chan error)
	binding.set.Store(true)
	stopping.set.Store(true)
	go func() { reloaded <- g.Reload(next) }()
	// The reload is held up while it opens a port, and then while it goes through the connections.
	for _, stage := range []*breakpoint{binding, stopping} {
		func() {
			<-stage.reached
			defer close(stage.resumed)
			for _, raw := range []*rig.Raw{open, g.Dial("a")} {
				if brokers := rig.Ask[*kmsg.MetadataResponse](raw, metadata).Brokers; len(brokers) != 1 {
					t.Errorf("got brokers %v", brokers)
				}
			}
			testkit.Must(t, g.Ready())
		}()
	}
	testkit.Must(t, <-reloaded)
}
