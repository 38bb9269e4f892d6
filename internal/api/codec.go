package api

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// errStringTooLong is why kmsg encodes nothing: a string is too long for its length field.
var errStringTooLong = errors.New("a string is too long once mapped")

// EncodeRequest builds a request's frame. Size is a guess at its length.
func EncodeRequest(correlationID int32, clientID *string, request kmsg.Request, size int) ([]byte, error) {
	frame := make([]byte, 4, size+64)
	frame = kbin.AppendInt16(frame, request.Key())
	frame = kbin.AppendInt16(frame, request.GetVersion())
	frame = kbin.AppendInt32(frame, correlationID)
	frame = kbin.AppendNullableString(frame, clientID)
	if request.IsFlexible() {
		frame = append(frame, 0)
	}
	if frame = request.AppendTo(frame); frame == nil {
		return nil, event.Fail(event.BadRequest, fmt.Errorf("%s request: %w", kmsg.NameForKey(request.Key()), errStringTooLong))
	}
	wire.SetLength(frame)
	return frame, nil
}

// EncodeReply builds a reply's frame. Size is a guess at its length.
func EncodeReply(correlationID int32, reply kmsg.Response, size int) ([]byte, error) {
	frame := kbin.AppendInt32(make([]byte, 4, size+64), correlationID)
	if hasHeaderTags(reply) {
		frame = append(frame, 0)
	}
	if frame = reply.AppendTo(frame); frame == nil {
		return nil, BadReply(reply.Key(), reply.GetVersion(), errStringTooLong)
	}
	wire.SetLength(frame)
	return frame, nil
}

// DecodeReply fills reply, which has its request's version, from a frame. Its byte strings share the frame's memory.
func DecodeReply(frame []byte, reply kmsg.Response) error {
	body, err := wire.ReplyBody(frame, hasHeaderTags(reply))
	if err == nil {
		// A broker that does not know this version of ApiVersions says so in v0's layout (KIP-511).
		if reply.Key() == int16(kmsg.ApiVersions) && len(body) >= 2 &&
			int16(binary.BigEndian.Uint16(body)) == kerr.UnsupportedVersion.Code {
			reply.SetVersion(0)
		}
		err = reply.ReadFrom(body)
	}
	if err != nil {
		return BadReply(reply.Key(), reply.GetVersion(), err)
	}
	return nil
}

// hasHeaderTags is false for ApiVersions, whose reply must be readable before any version is agreed.
func hasHeaderTags(reply kmsg.Response) bool {
	return reply.IsFlexible() && reply.Key() != int16(kmsg.ApiVersions)
}
