package wire

import (
	"net"
	"sync"
)

// TLSTransport is a TCP socket for crypto/tls to run over. Left alone, crypto/tls makes a system call for each record of
// 16 KiB. A Socket over a TLSTransport has several records buffered and sent with one call.
type TLSTransport struct {
	net.Conn
	tcp *Socket

	mu      sync.Mutex // the reading side of TLS writes too: alerts and key updates
	corked  bool
	records *tlsBuffer
	span    [1][]byte
}

type tlsBuffer struct {
	bytes [64<<10 + 512]byte // four full records
	used  int
}

// NewTLSTransport wraps tcp. If TLS turns out not to be used, NewSocket unwraps it again.
func NewTLSTransport(tcp net.Conn, a *Account) *TLSTransport {
	return &TLSTransport{Conn: tcp, tcp: NewSocket(tcp, a)}
}

// Read implements net.Conn.
func (c *TLSTransport) Read(b []byte) (int, error) {
	if len(b) == 0 {
		return 0, nil
	}
	return c.tcp.read(b)
}

// Write implements net.Conn.
func (c *TLSTransport) Write(b []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.records != nil && c.records.used+len(b) > len(c.records.bytes) {
		if err := c.flush(); err != nil {
			return 0, err
		}
	}
	if !c.corked || len(b) > len(tlsBuffer{}.bytes) {
		if err := c.send(b); err != nil {
			return 0, err
		}
		return len(b), nil
	}
	if c.records == nil {
		c.records = c.tcp.account.budget.tlsBuffers.Get()
	}
	c.records.used += copy(c.records.bytes[c.records.used:], b)
	return len(b), nil
}

// cork makes Write buffer its bytes until uncork.
func (c *TLSTransport) cork() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.corked = true
}

func (c *TLSTransport) uncork() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.corked = false
	return c.flush()
}

func (c *TLSTransport) flush() error {
	records := c.records
	if records == nil {
		return nil
	}
	err := c.send(records.bytes[:records.used])
	c.records, records.used = nil, 0
	c.tcp.account.budget.tlsBuffers.Put(records)
	return err
}

func (c *TLSTransport) send(b []byte) error {
	c.span[0] = b
	err := c.tcp.write(c.span[:], false)
	c.span[0] = nil
	return err
}
