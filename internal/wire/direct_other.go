//go:build !linux

package wire

import (
	"errors"
	"net"
)

// Off Linux there is no direct socket and no splice: package net reads and writes.

type directSocket struct{}

func newDirectSocket(*net.TCPConn, *Account) *directSocket { return nil }

func (*directSocket) read([]byte) (int, error)   { return 0, errors.ErrUnsupported }
func (*directSocket) write([][]byte, bool) error { return errors.ErrUnsupported }

func (*directSocket) await(b *inlineBuffer) (*inlineBuffer, int, error) {
	return b, 0, errors.ErrUnsupported
}

func (*Reader) splice(*Writer, int, bool) (bool, error) { return false, nil }

// PeekRequest is Peek for a whole request.
func (r *Reader) PeekRequest(size int) ([]byte, error) { return r.Peek(size) }

// FillHoles does nothing, since no frame has holes.
func (*Writer) FillHoles() error { return nil }

func (*Writer) sendHoles(b []byte) []byte { return b }
func (*Writer) releasePipe(bool)          {}

type pipe struct{}

type pipePool struct{}

func (*pipePool) trim(bool) {}

func avoidHugePages([]byte) {}
