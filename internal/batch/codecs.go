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
	// zstdMaxWindow bounds the history kept while an outsize batch is
	// measured. It is what RFC 8878 asks decoders to support, and covers
	// levels up to 19.
	zstdMaxWindow = 8 << 20

	// snappy-java frames its blocks behind this magic and two version numbers.
	// Other clients send one bare block.
	xerialMagic      = "\x82SNAPPY\x00"
	xerialHeaderSize = len(xerialMagic) + 8
)

var (
	errInflateOverflow = errors.New("the output does not fit")
	errZstdWindow      = errors.New("a zstd batch above 4 MiB needs a window of at most 8 MiB; lower the producer's batch size or compression level")
)

// inflater is one set of reusable decoders. One goroutine uses it at a time.
type inflater struct {
	buffer []byte
	source bytes.Reader
	gzip   gzip.Reader
	lz4    *lz4.Reader
	zstd   *zstd.Decoder
}

// forget drops the reference to the frame, whose buffer is about to be reused.
func (f *inflater) forget() { f.source.Reset(nil) }

// decode decompresses src into dst, or fails with errInflateOverflow.
func (f *inflater) decode(dst []byte, codec record.Codec, src []byte) ([]byte, error) {
	switch codec {
	case record.Snappy:
		return decodeSnappy(dst, src)
	case record.Zstd:
		return f.decodeZstd(dst, src)
	}
	stream, err := f.open(codec, src)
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
	return nil, errInflateOverflow
}

// measure returns the size that src decompresses to without keeping the
// output, or fails with errInflateOverflow as soon as that passes limit.
func (f *inflater) measure(codec record.Codec, src []byte, limit int) (int, error) {
	switch codec {
	case record.Snappy:
		return measureSnappy(src, limit)
	case record.Zstd:
		return f.measureZstd(src, limit)
	}
	stream, err := f.open(codec, src)
	if err != nil {
		return 0, err
	}
	return measureStream(stream, limit)
}

func measureStream(stream io.Reader, limit int) (int, error) {
	size, err := io.Copy(io.Discard, io.LimitReader(stream, int64(limit)+1))
	if size > int64(limit) {
		return 0, errInflateOverflow
	}
	return int(size), err
}

// open starts a gzip or lz4 stream.
func (f *inflater) open(codec record.Codec, src []byte) (io.Reader, error) {
	f.source.Reset(src)
	if codec == record.Gzip {
		return &f.gzip, f.gzip.Reset(&f.source)
	}
	if f.lz4 == nil {
		f.lz4 = lz4.NewReader(nil)
	}
	f.lz4.Reset(&f.source)
	return f.lz4, nil
}

func (f *inflater) decodeZstd(dst, src []byte) (out []byte, err error) {
	if f.zstd == nil {
		// DecodeAll uses dst as its history, so any declared window is free.
		f.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return nil, err
		}
	}
	out, err = f.zstd.DecodeAll(src, dst[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errInflateOverflow
	}
	return out, err
}

func (f *inflater) measureZstd(src []byte, limit int) (int, error) {
	var header zstd.Header
	if header.Decode(src) == nil && header.HasFCS && header.FrameContentSize > inflateBufferSize {
		// Decoding holds the frame to the size that it declares.
		if header.FrameContentSize > uint64(limit) {
			return 0, errInflateOverflow
		}
		return int(header.FrameContentSize), nil
	}
	f.source.Reset(src)
	stream, err := zstd.NewReader(&f.source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdMaxWindow))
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
			return errInflateOverflow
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
