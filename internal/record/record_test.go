package record_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
)

func same(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func equal(got record.Record, want kmsg.Record) bool {
	i := 0
	for name, value := range got.Headers.All {
		if i == len(want.Headers) || string(name) != want.Headers[i].Key || !same(value, want.Headers[i].Value) || !got.Headers.Has(string(name)) {
			return false
		}
		i++
	}
	return i == len(want.Headers) && same(got.Key, want.Key) && same(got.Value, want.Value)
}

func TestReadFindsWhatKmsgEncodedAndRefusesEveryPrefix(t *testing.T) {
	field := rapid.OneOf(rapid.Just([]byte(nil)), rapid.Just([]byte{}), rapid.SliceOfN(rapid.Byte(), 1, 200))
	rapid.Check(t, func(t *rapid.T) {
		want := kmsg.Record{Key: field.Draw(t, "key"), Value: field.Draw(t, "value"), TimestampDelta64: rapid.Int64().Draw(t, "time")}
		for _, name := range rapid.SliceOfN(rapid.String(), 0, 4).Draw(t, "headers") {
			want.Headers = append(want.Headers, kmsg.Header{Key: name, Value: field.Draw(t, "header")})
		}
		encoded := recordtest.Encode(want)
		var got record.Record
		rest, err := got.Read(append(encoded, "next"...))
		if err != nil || string(rest) != "next" || !equal(got, want) {
			t.Fatalf("got %+v, rest %q, error %v", got, rest, err)
		}
		for size := range encoded {
			if _, err := got.Read(encoded[:size]); err == nil {
				t.Fatalf("accepted the first %d of %d bytes", size, len(encoded))
			}
		}
	})
}

func TestReadRefusesWhatABrokerRefuses(t *testing.T) {
	for name, body := range map[string]string{
		"spare byte":            "\x00\x00\x00\x01\x01\x00\x00",
		"negative header count": "\x00\x00\x00\x01\x01\x01",
		"null header name":      "\x00\x00\x00\x01\x01\x02\x01\x01",
		"absent headers":        "\x00\x00\x00\x01\x01\xfe\xff\xff\xff\x0f",
		"key past the end":      "\x00\x00\x00\x7e\x01\x00",
		"six-byte varint":       "\x00\x00\x80\x80\x80\x80\x80\x00\x01\x01\x00",
	} {
		var r record.Record
		if _, err := r.Read(append(binary.AppendVarint(nil, int64(len(body))), body...)); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func FuzzReadAgreesWithKmsg(f *testing.F) {
	f.Add(recordtest.Encode(kmsg.Record{}))
	f.Add(recordtest.Encode(kmsg.Record{Key: []byte{}, Value: []byte("v"), Headers: []kmsg.Header{{Key: "h"}, {Key: "h", Value: []byte("x")}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var got record.Record
		rest, err := got.Read(data)
		if err != nil {
			return
		}
		var want kmsg.Record
		// kmsg is stricter about the last byte of a timestamp, which no rule sees.
		if want.ReadFrom(data[:len(data)-len(rest)]) == nil && !equal(got, want) {
			t.Fatalf("got %+v, kmsg has %+v", got, want)
		}
	})
}
