package auth

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/pires/go-proxyproto"
)

const (
	shortestV1 = len("PROXY UNKNOWN\r\n")
	longestV1  = 107
	fixedV2    = 16 // ends in the length of the rest
)

// readProxyHeader reads a PROXY protocol header and not a byte more. The library reads ahead, which would put a
// wrapper round the socket for good, and a wrapped socket loses vectored writes.
func readProxyHeader(r io.Reader) (*proxyproto.Header, error) {
	var raw bytes.Buffer
	take := func(n int) error {
		_, err := io.CopyN(&raw, r, int64(n))
		return err
	}
	err := take(shortestV1)
	switch {
	case err != nil:
	case bytes.HasPrefix(raw.Bytes(), proxyproto.SIGV1):
		for err == nil && raw.Len() < longestV1 && !bytes.HasSuffix(raw.Bytes(), []byte("\n")) {
			err = take(1)
		}
	case bytes.HasPrefix(raw.Bytes(), proxyproto.SIGV2):
		if err = take(fixedV2 - shortestV1); err == nil {
			err = take(int(binary.BigEndian.Uint16(raw.Bytes()[fixedV2-2:])))
		}
	default:
		err = errors.New("an address in proxy_protocol.trusted must send one")
	}
	var header *proxyproto.Header
	if err == nil {
		header, err = proxyproto.Read(bufio.NewReader(&raw))
	}
	if err != nil {
		return nil, fmt.Errorf("PROXY protocol header: %w", err)
	}
	return header, nil
}
