// Package load drives a one-broker Kafka, or a proxy in front of it, over the
// raw protocol. A session encodes each request once and sends it many times, so that the
// generator leaves the cores to what it measures. Every reply is checked.
package load

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// timeout bounds each wait. It is long because it only ever delays a failure.
	timeout      = time.Minute
	largestReply = 64 << 20
	// correlationAt follows a request's length, key and version.
	correlationAt = 8
)

// Endpoint is where the broker is reached.
type Endpoint struct {
	Address string
	TLS     *tls.Config // nil: plain TCP
}

type conn struct {
	net.Conn
	clientID       string
	reader         *bufio.Reader
	reply          []byte
	sent, received uint32
}

func (e Endpoint) dial() (*conn, error) {
	socket, err := net.DialTimeout("tcp", e.Address, timeout)
	if err != nil {
		return nil, err
	}
	if e.TLS != nil {
		socket = tls.Client(socket, e.TLS)
	}
	return &conn{Conn: socket, clientID: "bench", reader: bufio.NewReader(socket)}, nil
}

func (c *conn) encode(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID(c.clientID)).AppendRequest(nil, request, 0)
}

// send numbers the frame, in place, and writes it.
func (c *conn) send(frame []byte) error {
	binary.BigEndian.PutUint32(frame[correlationAt:], c.sent)
	c.sent++
	_, err := c.Write(frame)
	return err
}

// receive decodes the next reply, whose records live until the next call.
func (c *conn) receive(into kmsg.Response) error {
	head, err := c.reader.Peek(8)
	if err != nil {
		return fmt.Errorf("waiting for a reply: %w", err)
	}
	length, id := binary.BigEndian.Uint32(head), binary.BigEndian.Uint32(head[4:])
	if length < 4 || length > largestReply || id != c.received {
		return fmt.Errorf("expected reply %d, got one numbered %d of %d bytes", c.received, id, length)
	}
	c.received++
	c.reply = slices.Grow(c.reply[:0], int(length)+4)[:length+4]
	if _, err := io.ReadFull(c.reader, c.reply); err != nil {
		return fmt.Errorf("reading a reply: %w", err)
	}
	body := kbin.Reader{Src: c.reply[8:]}
	if into.IsFlexible() {
		kmsg.SkipTags(&body)
	}
	return into.ReadFrom(body.Src)
}

func (c *conn) call(frame []byte, reply kmsg.Response) error {
	if err := c.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	if err := c.send(frame); err != nil {
		return err
	}
	return c.receive(reply)
}

// ask makes one request on a connection of its own.
func ask[Reply kmsg.Response](e Endpoint, request kmsg.Request) (Reply, error) {
	c, err := e.dial()
	if err != nil {
		return request.ResponseKind().(Reply), err
	}
	defer c.Close()
	return exchange[Reply](c, request)
}

// exchange makes one request on c.
func exchange[Reply kmsg.Response](c *conn, request kmsg.Request) (Reply, error) {
	reply := request.ResponseKind().(Reply)
	return reply, c.call(c.encode(request), reply)
}
