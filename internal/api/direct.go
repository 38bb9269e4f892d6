package api

import (
	"context"
	"io"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/wire"
)

// Direct is a kmsg.Requestor on a connection to a broker that nothing else reads.
type Direct struct {
	Socket   io.ReadWriter
	ClientID string
}

// Request sends one request at the version that it has, and reads the reply. It ignores the context: closing the
// connection is what interrupts it.
func (d Direct) Request(_ context.Context, request kmsg.Request) (kmsg.Response, error) {
	frame, err := EncodeRequest(0, &d.ClientID, request, 0)
	if err != nil {
		return nil, err
	}
	if _, err := d.Socket.Write(frame); err != nil {
		return nil, err
	}
	if frame, err = wire.ReadFrame(d.Socket, MaxControlRequest); err != nil {
		return nil, err
	}
	reply := request.ResponseKind()
	if err := DecodeReply(frame, reply); err != nil {
		return nil, err
	}
	return reply, nil
}
