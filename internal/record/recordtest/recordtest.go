// Package recordtest builds record batches for tests and load, with franz-go's
// encoders, so that they are independent of the code that reads them.
package recordtest

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/record"
)

// Format is a codec as some client writes it.
type Format struct {
	Name     string
	Codec    record.Codec
	Compress func([]byte) []byte
}

// Plain is the format without compression.
func Plain() Format { return Format{"none", record.None, bytes.Clone} }

// Formats returns franz-go's five, and the Java client's where they differ.
func Formats() []Format {
	return []Format{
		Plain(),
		{"gzip", record.Gzip, franz(kgo.GzipCompression())},
		{"snappy", record.Snappy, franz(kgo.SnappyCompression())},
		{"snappy-xerial", record.Snappy, func(b []byte) []byte { return xerial.Encode(nil, b) }},
		{"lz4", record.LZ4, franz(kgo.Lz4Compression())},
		{"lz4-64k", record.LZ4, lz4SmallBlocks},
		{"zstd", record.Zstd, franz(kgo.ZstdCompression())},
		{"zstd-stream", record.Zstd, ZstdStream(2 << 20)},
	}
}

func franz(codec kgo.CompressionCodec) func([]byte) []byte {
	compressor, err := kgo.DefaultCompressor(codec)
	must(err)
	return func(b []byte) []byte {
		out, _ := compressor.Compress(new(bytes.Buffer), b)
		return out
	}
}

func lz4SmallBlocks(b []byte) []byte {
	var out bytes.Buffer
	w := lz4.NewWriter(&out)
	must(w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)))
	_, err := w.Write(b)
	must(err)
	must(w.Close())
	return out.Bytes()
}

// ZstdStream compresses into a frame that declares a window but not its size.
func ZstdStream(window int) func([]byte) []byte {
	return func(b []byte) []byte {
		var out bytes.Buffer
		w, err := zstd.NewWriter(&out, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
		must(err)
		_, err = w.Write(b)
		must(err)
		must(w.Flush())
		must(w.Close())
		return out.Bytes()
	}
}

// Batch returns a batch of the records from a producer that is not idempotent.
func (f Format) Batch(records ...kmsg.Record) []byte {
	return Wrap(f.Codec, len(records), f.Compress(Encode(records...)))
}

// Encode returns the records as an uncompressed batch holds them.
func Encode(records ...kmsg.Record) []byte {
	var out, scratch []byte
	for i, r := range records {
		r.OffsetDelta, r.Length = int32(i), 0
		scratch = r.AppendTo(scratch[:0])
		body := scratch[1:] // past the length of zero
		out = append(binary.AppendVarint(out, int64(len(body))), body...)
	}
	return out
}

// Wrap puts a valid header on any payload, after the edits.
func Wrap(codec record.Codec, count int, payload []byte, edits ...func(*kmsg.RecordBatch)) []byte {
	const headerAfterLength, crcAt, crcEnd = 49, 17, 21
	batch := kmsg.RecordBatch{
		Length:               int32(headerAfterLength + len(payload)),
		PartitionLeaderEpoch: -1,
		Magic:                2,
		Attributes:           int16(codec),
		LastOffsetDelta:      int32(count - 1),
		ProducerID:           -1,
		ProducerEpoch:        -1,
		FirstSequence:        -1,
		NumRecords:           int32(count),
		Records:              payload,
	}
	for _, edit := range edits {
		edit(&batch)
	}
	out := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(out[crcAt:], crc32.Checksum(out[crcEnd:], crc32.MakeTable(crc32.Castagnoli)))
	return out
}

// must guards calls that fail only on a mistake in this file.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
