package record

import "strconv"

// Codec is the compression of a batch, numbered as on the wire.
type Codec uint8

// The codecs that Kafka knows.
const (
	None Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

// String returns the codec's name as producers' compression.type spells it.
func (c Codec) String() string {
	if c > Zstd {
		return "codec " + strconv.Itoa(int(c))
	}
	return [...]string{"none", "gzip", "snappy", "lz4", "zstd"}[c]
}

// ParseCodec is the inverse of String.
func ParseCodec(name string) (Codec, bool) {
	for c := None; c <= Zstd; c++ {
		if c.String() == name {
			return c, true
		}
	}
	return 0, false
}
