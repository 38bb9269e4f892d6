package rig

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
)

// Each direction of an in-memory connection buffers this many reads of up to this size, as a socket would.
const (
	bufferedChunks = 512
	chunkSize      = 4 << 10
)

// Network connects stubs, gateways and raw clients in memory. A nil *Network is TCP on the loopback interface.
type Network struct {
	pipes kfake.VirtualNetwork
	ports atomic.Int32 // how many have been handed out
}

// loopback is the network of this package's functions that take none.
var loopback *Network

// InMemory runs a test under testing/synctest, on a network of its own. The test opens no port, its sleeps and
// timeouts take no real time, and synctest.Wait returns exactly when the gateway can do nothing more. Its connections
// are not TCP, so they have no splice, half-close or reset.
func InMemory(t *testing.T, test func(*testing.T, *Network)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, &Network{}) })
}

// reservePorts returns the first of count consecutive ports that are the test's alone.
func (n *Network) reservePorts(t testing.TB, count int) int {
	if n == nil {
		return ports.Range(t, count)
	}
	return 10000 + int(n.ports.Add(int32(count))) - count
}

// listenOnAnyPort lets the network choose the port.
func (n *Network) listenOnAnyPort(t testing.TB) (net.Listener, error) {
	if n == nil {
		return net.Listen("tcp", "127.0.0.1:0")
	}
	return n.listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", n.reservePorts(t, 1)))
}

func (n *Network) listen(_ context.Context, network, address string) (net.Listener, error) {
	return n.pipes.Listen(network, address)
}

func (n *Network) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if n == nil {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	server, err := n.pipes.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	client, relay := net.Pipe()
	go copyBuffered(server, relay)
	go copyBuffered(relay, server)
	return client, nil
}

// copyBuffered copies one direction of a connection, and then closes the destination. A pipe alone has no buffer,
// so a client could not pipeline requests over it.
func copyBuffered(to, from net.Conn) {
	chunks := make(chan []byte, bufferedChunks)
	go func() {
		defer close(chunks)
		buffer := make([]byte, chunkSize)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			chunks <- bytes.Clone(buffer[:n])
		}
	}()
	for chunk := range chunks {
		_, _ = to.Write(chunk) // the other direction passes a close on
	}
	_ = to.Close()
}

// StartHTTP serves a handler on this network, and returns its URL.
func (n *Network) StartHTTP(t testing.TB, handler http.Handler) string {
	listener, err := n.listenOnAnyPort(t)
	testkit.Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

// HTTPClient connects over this network.
func (n *Network) HTTPClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: n.dial, DisableKeepAlives: true}}
}
