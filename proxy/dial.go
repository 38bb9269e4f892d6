package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

const (
	// dialTimeout is for a broker's only address, and dialNextAfter where there is another to try.
	dialTimeout   = 10 * time.Second
	dialNextAfter = 2 * time.Second
)

// connect opens the connection's one upstream connection, and starts the reply loop. The handler calls it, once.
func (c *conn) connect() error {
	socket, err := c.dial(c.node)
	if err != nil {
		return event.Fail(event.UpstreamUnreachable, err)
	}
	c.ending.mu.Lock()
	c.ending.dialled = socket
	c.ending.mu.Unlock()
	if err := c.ctx.Err(); err != nil {
		return err // it was aborted before there was a socket to close
	}
	upstream := wire.NewSocket(socket, c.holder)
	c.toUpstream.Connect(upstream)
	c.upstream.Store(upstream)
	c.startReplies(upstream)
	return nil
}

func (c *conn) dial(node int32) (net.Conn, error) {
	u := c.generation.clusters[c.generation.listeners[c.listener].Cluster.Name]
	addresses, err := c.awaitAddresses(u, node)
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", u.Config().Name, err)
	}
	var failures []error
	for i, address := range addresses {
		dialer := net.Dialer{Timeout: dialTimeout}
		if i < len(addresses)-1 {
			dialer.Timeout = dialNextAfter
		}
		socket, err := dialer.DialContext(c.ctx, "tcp", address)
		if err == nil || c.ctx.Err() != nil {
			return socket, err
		}
		u.DialFailed(address)
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("cluster %s: %w", u.Config().Name, errors.Join(failures...))
}

// awaitAddresses gives a gateway that has just started the time to hear from the cluster.
func (c *conn) awaitAddresses(u *upstream, node int32) ([]string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, cluster.LookupTimeout)
	defer cancel()
	for {
		c.server.mu.Lock()
		err := c.server.live.Load().mayServe(u.Config().Name)
		c.server.mu.Unlock()
		addresses := u.Addresses(node)
		id, _ := u.Health()
		if err == nil && len(addresses) == 0 {
			err = fmt.Errorf("broker %d is not known", node)
		}
		if err == nil || id != "" && !errors.Is(err, errUnproven) {
			return addresses, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// CallNode is part of api.Link.
func (c *conn) CallNode(node int32, request kmsg.Request) (kmsg.Response, error) {
	socket, err := c.dial(node)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	defer context.AfterFunc(c.ctx, func() { _ = socket.Close() })()
	if err := socket.SetDeadline(time.Now().Add(finishFor)); err != nil {
		return nil, err
	}
	return roundTrip(socket, c.session.Client.ID, request)
}

// roundTrip asks one thing on a connection that no reply loop reads.
func roundTrip(socket io.ReadWriter, clientID string, request kmsg.Request) (kmsg.Response, error) {
	frame, err := api.EncodeRequest(0, &clientID, request, 0)
	if err != nil {
		return nil, err
	}
	if _, err := socket.Write(frame); err != nil {
		return nil, err
	}
	if frame, err = wire.ReadFrame(socket, api.MaxControlRequest); err != nil {
		return nil, err
	}
	reply := request.ResponseKind()
	if err := api.DecodeReply(frame, reply); err != nil {
		return nil, err
	}
	return reply, nil
}
