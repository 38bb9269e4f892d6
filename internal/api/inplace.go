package api

import (
	"encoding/binary"
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// This file maps the most frequent control requests and their replies in place, without decoding them. It follows the
// same rows as the engine, and leaves to the engine every frame that needs more than its names mapped.

// maxInPlace is the size of the largest request that is mapped in place, since a copy of it is kept.
const maxInPlace = 8 << 10

// inPlace is what a row adds to be mapped in place.
type inPlace struct {
	from int16 // the first version
	// request and reply stand in for the row's handler. They are by path, like roles.
	request, reply fieldChecks
}

// A fieldCheck reports whether a field's value needs nothing of the engine. That of a list runs after its items.
type fieldCheck func(*Editor, fieldValue) bool

type fieldChecks map[string]fieldCheck

// fieldValue is a field as it stands in a frame.
type fieldValue struct {
	text   wire.Text
	bytes  []byte // of a number, a flag or an id
	number int32  // an int16 or int32, or the length of a list
}

// Editor maps one request and its reply in place. It changes a frame only once all of it has passed.
type Editor struct {
	session *Session
	ns      *Namespace
	row     *row
	layout  *layout
	request []byte // as the client sent it
	isReply bool

	walk    wire.Walk
	names   pending
	numbers []numberEdit
	topic   *topic // the last one walked
	seen    metadataSeen
}

// numberEdit sets a flag or an int32 of a frame.
type numberEdit struct {
	field []byte
	value int32
}

// EditRequest returns an editor for a checked request, or nil if the request is for Serve. It allocates nothing for
// names that it has seen. Until the editor is released, the session must handle no other request.
func (s *Session) EditRequest(ns *Namespace, h *wire.Header, frame []byte) *Editor {
	r := s.table.row(h.Key)
	if r.inPlace == nil || h.Version < r.inPlace.from || len(frame) > maxInPlace || s.judgedClient.verdict != nil {
		return nil
	}
	e := s.table.editors.Get()
	e.session, e.ns, e.row, e.layout = s, ns, r, r.layouts[h.Version]()
	if !e.passes(wire.WalkRequest(frame, h, e.layout.flexible), e.layout.request) {
		e.Release()
		return nil
	}
	e.request = append(e.request, frame...)
	return e
}

// EditReply reports whether the broker's reply can be mapped in place. If not, it is for Serve.
func (e *Editor) EditReply(frame []byte) bool {
	e.isReply = true
	return e.passes(wire.WalkReply(frame, e.layout.flexible), e.layout.reply)
}

// Emit queues the frame that has last passed, with its edits, and returns its size.
func (e *Editor) Emit(out *wire.Writer) int {
	for _, n := range e.numbers {
		if len(n.field) == 1 {
			n.field[0] = byte(n.value)
		} else {
			binary.BigEndian.PutUint32(n.field, uint32(n.value))
		}
	}
	return e.walk.Emit(out, e.names.edits)
}

// Request is the request's frame as the client sent it. It lives until Release.
func (e *Editor) Request() []byte { return e.request }

// Release ends the use of the editor.
func (e *Editor) Release() {
	pool := &e.session.table.editors
	e.forgetEdits()
	*e = Editor{request: e.request[:0], names: e.names, numbers: e.numbers}
	pool.Put(e)
}

func (e *Editor) forgetEdits() {
	clear(e.names.edits)
	clear(e.numbers)
	e.names.edits, e.numbers = e.names.edits[:0], e.numbers[:0]
}

// passes walks a whole frame, and collects its edits.
func (e *Editor) passes(w wire.Walk, n *node) bool {
	e.walk = w
	e.forgetEdits()
	return !w.NeedsFullDecode && e.structPasses(n) && e.walk.Err() == nil
}

// structPasses walks one structure. Any tagged field is left to the engine.
func (e *Editor) structPasses(n *node) bool {
	for i := range n.untagged {
		if c := &n.untagged[i]; !e.fieldPasses(c, c.Type) {
			return false
		}
	}
	tagged := e.walk.Cursor().SkipTags(0)
	return !tagged
}

// fieldPasses walks a field, or one item of it, of type t.
func (e *Editor) fieldPasses(c *child, t reflect.Type) bool {
	cursor := e.walk.Cursor()
	var v fieldValue
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		return e.structPasses(c.node)
	case kind == reflect.Pointer && c.node != nil:
		marker := cursor.Take(1)
		return marker != nil && (int8(marker[0]) == -1 || e.structPasses(c.node))
	case kind == reflect.Slice:
		v.number = int32(cursor.Count())
		for range v.number {
			if !e.fieldPasses(c, t.Elem()) {
				return false
			}
		}
	case kind == reflect.String || kind == reflect.Pointer:
		v.text = cursor.NullableText()
		if v.text.Null && kind == reflect.String || !e.textPasses(c, v.text) {
			return false
		}
	default:
		if v.bytes = cursor.Take(int(t.Size())); v.bytes == nil || c.role == topicID && !e.idPasses(c, [16]byte(v.bytes)) {
			return false
		}
		v.number = numberOf(v.bytes)
	}
	return c.check == nil || t != c.Type || c.check(e, v)
}

// numberOf reads an int16 or an int32. Any other field gives zero.
func numberOf(b []byte) int32 {
	switch len(b) {
	case 2:
		return int32(int16(binary.BigEndian.Uint16(b)))
	case 4:
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

// textPasses maps a string as its role says.
func (e *Editor) textPasses(c *child, text wire.Text) bool {
	switch {
	case c.role == 0 || c.role == harmless:
		return true
	case c.role == groupID && !e.isReply:
		return e.groupPasses(text)
	case c.role == topicName:
		return !text.Null && !c.unchecked && e.topicNamePasses(text)
	case c.role == topicRegex || c.role == errorText:
		return text.Value == ""
	}
	return c.check != nil // which then has to map it
}

// groupPasses takes only the group that the engine last accepted on this connection.
func (e *Editor) groupPasses(text wire.Text) bool {
	group := &e.session.lastGroup
	if !group.is(e.ns, text.Value) || group.fence != snapshot.FenceNone {
		return false
	}
	e.names.rename(text, group.physical)
	return e.permits(access.Group, group.logical)
}

func (e *Editor) topicNamePasses(text wire.Text) bool {
	logical, ours := text.Value, true
	if e.isReply {
		logical, ours = e.ns.config.Topics.Logical(text.Value)
	}
	if !ours {
		return false
	}
	t, err := e.ns.topic(logical)
	if err != nil {
		return false
	}
	if e.isReply {
		e.names.rename(text, t.logical)
	} else {
		e.names.rename(text, t.physical)
	}
	return e.topicPasses(t)
}

// idPasses checks a topic id. Metadata has a zero one beside each name.
func (e *Editor) idPasses(c *child, id [16]byte) bool {
	if e.row.key == kmsg.Metadata {
		return id == [16]byte{}
	}
	return !c.unchecked && e.topicPasses(e.ns.topicByID(id))
}

func (e *Editor) topicPasses(t *topic) bool {
	e.topic = t
	return t != nil && t.fence == snapshot.FenceNone && e.permits(access.Topic, t.logical)
}

// permits reports whether the client has what the API needs on a name, and records a request's as its activity.
func (e *Editor) permits(kind access.ResourceType, logical string) bool {
	a := attempt{e.row.needs.on(kind), kind, logical}
	allowed := e.session.permissions.rights.Allows(a.operation, kind, logical)
	if allowed && !e.isReply {
		e.session.tracking.use(a, 0)
	}
	return allowed
}
