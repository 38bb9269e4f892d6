package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/topicwarden/topicwarden/internal/record"
)

const (
	// zstdMaxWindow bounds the history kept while an oversized batch is
	// measured. It is what RFC 8878 asks decoders to support, and covers
	// levels up to 19.
	zstdMaxWindow = 8 << 20

	// snappy-java frames its blocks behind this magic and two version numbers.
	// Other clients send one bare block.
	xerialMagic      = "\x82SNAPPY\x00"
	xerialHeaderSize = len(xerialMagic) + 8
)

var (
	errOverflow   = errors.New("the output does not fit")
	errZstdWindow = errors.New("a zstd batch above 4 MiB needs a window of at most 8 MiB; lower the producer's batch size or compression level")
)

// decompressor is one set of reusable decoders. One goroutine uses it at a time.
type decompressor struct {
	buffer []byte
	source bytes.Reader
	gzip   gzip.Reader
	lz4    *lz4.Reader
	zstd   *zstd.Decoder
}

// dropSource drops the reference to the frame, whose buffer is about to be reused.
func (d *decompressor) dropSource() { d.source.Reset(nil) }

// decode decompresses src into dst, or fails with errOverflow.
func (d *decompressor) decode(dst []byte, codec record.Codec, src []byte) ([]byte, error) {
	switch codec {
	case record.Snappy:
		return decodeSnappy(dst, src)
	case record.Zstd:
		return d.decodeZstd(dst, src)
	}
	stream, err := d.open(codec, src)
	if err != nil {
		return nil, err
	}
	// Not io.ReadFull, which reports a clean end and a truncated stream alike.
	for size := 0; size < len(dst); {
		n, err := stream.Read(dst[size:])
		size += n
		if errors.Is(err, io.EOF) {
			return dst[:size], nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errOverflow
}

// measure returns the size that src decompresses to without keeping the
// output, or fails with errOverflow as soon as that passes limit.
func (d *decompressor) measure(codec record.Codec, src []byte, limit int) (int, error) {
	switch codec {
	case record.Snappy:
		return measureSnappy(src, limit)
	case record.Zstd:
		return d.measureZstd(src, limit)
	}
	stream, err := d.open(codec, src)
	if err != nil {
		return 0, err
	}
	return measureStream(stream, limit)
}

func measureStream(stream io.Reader, limit int) (int, error) {
	size, err := io.Copy(io.Discard, io.LimitReader(stream, int64(limit)+1))
	if size > int64(limit) {
		return 0, errOverflow
	}
	return int(size), err
}

// open starts a gzip or lz4 stream.
func (d *decompressor) open(codec record.Codec, src []byte) (io.Reader, error) {
	d.source.Reset(src)
	if codec == record.Gzip {
		return &d.gzip, d.gzip.Reset(&d.source)
	}
	if d.lz4 == nil {
		d.lz4 = lz4.NewReader(nil)
	}
	d.lz4.Reset(&d.source)
	return d.lz4, nil
}

func (d *decompressor) decodeZstd(dst, src []byte) (out []byte, err error) {
	if d.zstd == nil {
		// DecodeAll uses dst as its history, so any declared window is free.
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return nil, err
		}
	}
	out, err = d.zstd.DecodeAll(src, dst[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errOverflow
	}
	return out, err
}

func (d *decompressor) measureZstd(src []byte, limit int) (int, error) {
	var header zstd.Header
	if header.Decode(src) == nil && header.HasFCS && header.FrameContentSize > pooledBufferSize {
		// The declared size can be trusted: decoding fails if the frame has another.
		if header.FrameContentSize > uint64(limit) {
			return 0, errOverflow
		}
		return int(header.FrameContentSize), nil
	}
	d.source.Reset(src)
	stream, err := zstd.NewReader(&d.source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdMaxWindow))
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	size, err := measureStream(stream, limit)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return 0, errZstdWindow
	}
	return size, err
}

func decodeSnappy(dst, src []byte) ([]byte, error) {
	if _, err := measureSnappy(src, len(dst)); err != nil {
		return nil, err
	}
	size := 0
	err := eachSnappyBlock(src, func(block []byte) error {
		out, err := snappy.Decode(dst[size:], block)
		size += len(out)
		return err
	})
	return dst[:size], err
}

func measureSnappy(src []byte, limit int) (size int, err error) {
	err = eachSnappyBlock(src, func(block []byte) error {
		declared, err := snappy.DecodedLen(block)
		if declared > limit-size {
			return errOverflow
		}
		size += declared
		return err
	})
	return size, err
}

func eachSnappyBlock(src []byte, visit func(block []byte) error) error {
	if len(src) < xerialHeaderSize || string(src[:len(xerialMagic)]) != xerialMagic {
		return visit(src)
	}
	for src = src[xerialHeaderSize:]; len(src) > 0; {
		if len(src) < 4 || int64(binary.BigEndian.Uint32(src)) > int64(len(src)-4) {
			return io.ErrUnexpectedEOF
		}
		end := 4 + int(binary.BigEndian.Uint32(src))
		if err := visit(src[4:end]); err != nil {
			return err
		}
		src = src[end:]
	}
	return nil
}
