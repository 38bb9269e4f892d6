//go:build !linux

package proxy

// ClientLeft is part of api.Conn. Off Linux a close is seen only by reading up to it.
func (*conn) ClientLeft() bool { return false }
