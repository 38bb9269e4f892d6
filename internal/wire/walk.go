package wire

// Walk is the state that all walkers share. It is complete once the last item has been read.
type Walk struct {
	c Cursor
	// NeedsFullDecode means that the frame holds something that only a full decoder may pass on, such as a tagged field
	// that is not known to be harmless.
	NeedsFullDecode bool
}

// Err reports a frame that did not parse. What the walker gave is then meaningless.
func (w *Walk) Err() error { return w.c.err }

// skipTags skips tagged fields, and sets NeedsFullDecode if any has a tag of known or above.
func (w *Walk) skipTags(known int) {
	if w.c.SkipTags(known) {
		w.NeedsFullDecode = true
	}
}

// WalkRequest starts at a request's first field.
func WalkRequest(frame []byte, h *Header, flexible bool) Walk {
	w := Walk{c: h.cursor(frame, flexible)}
	w.skipTags(0)
	return w
}

// WalkReply starts at a reply's first field.
func WalkReply(frame []byte, flexible bool) Walk {
	w := Walk{c: Cursor{b: frame, flexible: flexible}}
	w.c.Take(lengthSize + MinReply)
	w.skipTags(0)
	return w
}

// Cursor reads the walk's next fields.
func (w *Walk) Cursor() *Cursor { return &w.c }
