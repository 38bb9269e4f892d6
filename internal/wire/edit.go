package wire

import (
	"encoding/binary"
	"math/bits"
)

// Edit replaces one string of a frame.
type Edit struct {
	Old Text
	New string
}

// Emit queues the walked frame with its edits, which must be in frame order, and returns its new size. Bytes
// after the last field are left out. The frame must stay as it is until out is flushed.
func (w *Walk) Emit(out *Writer, edits []Edit) int {
	frame := w.c.b[:w.c.at]
	size := len(frame)
	for i := range edits {
		e := &edits[i]
		size += w.prefixSize(len(e.New)) + len(e.New) - (e.Old.end - e.Old.start)
	}
	putInt32(frame, int32(size-lengthSize))

	at := 0
	for i := range edits {
		e := &edits[i]
		out.Queue(frame[at:e.Old.start])
		out.queueString(e.New, w.c.flexible, w.prefixSize(len(e.New)))
		at = e.Old.end
	}
	out.Queue(frame[at:])
	return size
}

// prefixSize is how many bytes the length prefix of a string of this length takes in the walked frame.
func (w *Walk) prefixSize(length int) int {
	if w.c.flexible {
		return (bits.Len(uint(length+1)) + 6) / 7
	}
	return 2
}

// queueString queues a length prefix of width bytes, then a copy of s.
func (w *Writer) queueString(s string, compact bool, width int) {
	var prefix [binary.MaxVarintLen32]byte
	if compact {
		putPaddedUvarint(prefix[:width], len(s)+1)
	} else {
		binary.BigEndian.PutUint16(prefix[:], uint16(len(s)))
	}
	w.copyString(unsafeString(prefix[:width]))
	w.copyString(s)
}

// putPaddedUvarint writes v as an unsigned varint that fills b, padded with continuation bytes if v needs fewer.
func putPaddedUvarint(b []byte, v int) {
	for i := range b {
		b[i] = byte(v&0x7f) | 0x80
		v >>= 7
	}
	b[len(b)-1] &= 0x7f
}
