package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/topicwarden/topicwarden/internal/record"
)

// Why a batch cannot be read. Each stands for the error that a broker gives.
// The texts that wrap them hold no record data and are safe to send to the client.
var (
	// ErrCorrupt is CORRUPT_MESSAGE (2): the bytes were damaged.
	ErrCorrupt = errors.New("corrupt record batch")
	// ErrInvalid is INVALID_RECORD (87): the bytes are intact but wrong.
	ErrInvalid = errors.New("invalid record batch")
	// ErrTooLarge is MESSAGE_TOO_LARGE (10), on which Java splits the batch.
	ErrTooLarge = errors.New("record batch too large once decompressed")
)

// Positions in a v2 batch header (KIP-98). The older message formats share
// the length and the magic byte.
const (
	batchLengthAt     = 8
	batchLengthEnd    = 12
	batchMagicAt      = 16
	batchCRCAt        = 17
	batchAttributesAt = 21
	batchProducerAt   = 43
	batchCountAt      = 57
	batchRecordsAt    = 61

	batchMagic      = 2
	batchCodecMask  = 0x07
	batchControlBit = 0x20
)

// recordBatch is one v2 record batch, in place in its frame.
type recordBatch []byte

// nextBatch splits the first batch off a Produce partition's records. It
// checks the header only.
func nextBatch(records []byte) (batch recordBatch, rest []byte, err error) {
	if len(records) == 0 {
		return nil, nil, fmt.Errorf("%w: the partition has no batch", ErrInvalid)
	}
	size, ok := batchSize(records)
	if !ok {
		return nil, nil, fmt.Errorf("%w: its length does not fit the %d bytes sent", ErrCorrupt, len(records))
	}
	batch = records[:size]
	switch magic := batch[batchMagicAt]; {
	case magic < batchMagic:
		return nil, nil, fmt.Errorf("%w: message format v%d; only v2 (Kafka 0.11 and later) is accepted", ErrInvalid, magic)
	case magic > batchMagic:
		return nil, nil, fmt.Errorf("%w: unknown message format v%d", ErrCorrupt, magic)
	case size < batchRecordsAt:
		return nil, nil, fmt.Errorf("%w: %d bytes cannot hold its header", ErrCorrupt, size)
	}
	return batch, records[size:], nil
}

// batchSize returns the size of the first batch, and whether it is plausible and wholly within records.
func batchSize(records []byte) (size int, ok bool) {
	if len(records) <= batchMagicAt {
		return 0, false
	}
	length := int64(int32(binary.BigEndian.Uint32(records[batchLengthAt:]))) + batchLengthEnd
	return int(length), length > batchMagicAt && length <= int64(len(records))
}

// Totals returns the number of records that the batches declare and the
// size of the largest batch, as max.message.bytes measures it. It reads
// headers only and stops at the first that is cut short. An entry in an older
// format counts as one record.
func Totals(records []byte) (count, largest int) {
	for {
		size, ok := batchSize(records)
		if !ok {
			return count, largest
		}
		if size >= batchRecordsAt && records[batchMagicAt] == batchMagic {
			count += max(0, recordBatch(records).count())
		} else {
			count++
		}
		largest = max(largest, size)
		records = records[size:]
	}
}

// verify checks the CRC, then the header fields that reading relies on.
func (b recordBatch) verify() error {
	// MakeTable returns the standard library's own table for this polynomial.
	sum := crc32.Checksum(b[batchAttributesAt:], crc32.MakeTable(crc32.Castagnoli))
	switch {
	case sum != binary.BigEndian.Uint32(b[batchCRCAt:]):
		return fmt.Errorf("%w: its CRC does not match", ErrCorrupt)
	case b.codec() > record.Zstd:
		return fmt.Errorf("%w: unknown compression %v", ErrInvalid, b.codec())
	case b.attributes()&batchControlBit != 0:
		return fmt.Errorf("%w: clients may not write control records", ErrInvalid)
	case b.count() <= 0:
		return fmt.Errorf("%w: it declares %d records", ErrInvalid, b.count())
	}
	return nil
}

func (b recordBatch) attributes() uint16 { return binary.BigEndian.Uint16(b[batchAttributesAt:]) }

// codec returns how the records are compressed.
func (b recordBatch) codec() record.Codec { return record.Codec(b.attributes() & batchCodecMask) }

// idempotent reports whether the batch carries a producer id, as those of
// idempotent and transactional producers do.
func (b recordBatch) idempotent() bool {
	return int64(binary.BigEndian.Uint64(b[batchProducerAt:])) >= 0
}

// count returns the number of records that the header declares.
func (b recordBatch) count() int { return int(int32(binary.BigEndian.Uint32(b[batchCountAt:]))) }

// payload returns the records as they were sent, compressed or not.
func (b recordBatch) payload() []byte { return b[batchRecordsAt:] }
