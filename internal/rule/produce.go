package rule

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/record"
)

// ProduceSettings is a policy's produce section. A zero field is no rule.
type ProduceSettings struct {
	// Acks is the least that a producer must wait for: "all" or "leader",
	// also written "-1" and "1".
	Acks string
	// Idempotent demands an idempotent or transactional producer.
	Idempotent bool
	// Compression lists the accepted codecs, out of none, gzip, snappy, lz4 and zstd.
	Compression []string
	// Headers lists the headers that every record must carry.
	Headers []string
	// Key is "required" or "optional". A required key is neither null nor empty.
	Key string
	// Partitioner names the function that places records: murmur2,
	// murmur2_key_or_value, crc32 or fnv1a.
	Partitioner string
	// Expression places records with CEL, in place of Partitioner.
	Expression string
	// AllowGrowth lets a topic with a partitioner gain partitions.
	AllowGrowth bool
	// Schemas are the parts of a record that must name a schema of the topic's subject.
	Schemas []record.Part
}

// Produce is a policy's compiled produce section.
type Produce struct {
	Acks        Acks
	Idempotent  bool
	Codecs      []record.Codec // empty: any
	Headers     []string
	KeyRequired bool
	Partitioner *Partitioner // nil: any
	AllowGrowth bool
	// Schemas are the parts of a record that must name a schema of the topic's subject.
	Schemas []record.Part
}

// Acks is the least that a producer must wait for.
type Acks uint8

// The values that produce.acks can require.
const (
	AcksAny Acks = iota
	AcksLeader
	AcksAll
)

// CompileProduce checks the settings. An error starts with the key at fault.
func CompileProduce(s ProduceSettings) (*Produce, error) {
	r := &Produce{Idempotent: s.Idempotent, Headers: slices.Clone(s.Headers), KeyRequired: s.Key == "required", AllowGrowth: s.AllowGrowth}
	r.Schemas = s.Schemas
	switch s.Acks {
	case "":
	case "all", "-1":
		r.Acks = AcksAll
	case "leader", "1":
		r.Acks = AcksLeader
	default:
		return nil, fmt.Errorf("acks: %q is not all (-1) or leader (1)", s.Acks)
	}
	if s.Compression != nil && len(s.Compression) == 0 {
		return nil, errors.New("compression: an empty list would refuse every batch; write [none] to forbid compression")
	}
	for _, name := range s.Compression {
		codec, ok := record.ParseCodec(name)
		if !ok {
			return nil, fmt.Errorf("compression: %q is not none, gzip, snappy, lz4 or zstd", name)
		}
		r.Codecs = append(r.Codecs, codec)
	}
	if slices.Contains(s.Headers, "") {
		return nil, errors.New("headers: a header's name is empty")
	}
	if !r.KeyRequired && s.Key != "" && s.Key != "optional" {
		return nil, fmt.Errorf("key: %q is not required or optional", s.Key)
	}
	var err error
	r.Partitioner, err = compilePartitioner(s.Partitioner, s.Expression)
	if err != nil {
		return nil, fmt.Errorf("partitioner: %w", err)
	}
	if s.AllowGrowth && r.Partitioner == nil {
		return nil, errors.New("allow_growth: has no effect without a partitioner")
	}
	return r, nil
}

// ReadsRecords reports whether the rules need the records inside a batch.
func (r *Produce) ReadsRecords() bool {
	return r.KeyRequired || len(r.Headers) > 0 || r.Partitioner != nil || len(r.Schemas) > 0
}

// ReadsBatches reports whether the rules need more than the request's acks: a batch's header or its records.
func (r *Produce) ReadsBatches() bool {
	return r.Idempotent || len(r.Codecs) > 0 || r.ReadsRecords()
}

// AcceptedCodecs lists Codecs for a message.
func (r *Produce) AcceptedCodecs() string {
	names := make([]string, len(r.Codecs))
	for i, codec := range r.Codecs {
		names[i] = codec.String()
	}
	return strings.Join(names, " or ")
}

// ForbidsGrowth reports whether the topic must keep its number of partitions. It is false for a nil r.
func (r *Produce) ForbidsGrowth() bool { return r != nil && r.Partitioner != nil && !r.AllowGrowth }

// String is the setting's value.
func (a Acks) String() string { return [...]string{"any", "leader", "all"}[a] }
