package rule

import (
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/topicwarden/topicwarden/internal/record"
)

// anyPartition stands for the partition of a record that may go to any partition.
const anyPartition = -1

// Partitioner says which partition a record belongs in. It has either a hash or an expression.
type Partitioner struct {
	Name string
	// clientAdvice names the client settings that place records this way.
	clientAdvice string
	// hash reports false for a record that the matching client sends to a random partition.
	hash       func(key, value []byte) (uint32, bool)
	expression *partitionerExpression
}

// compilePartitioner returns nil if neither a name nor an expression is given.
func compilePartitioner(name, expression string) (*Partitioner, error) {
	if expression != "" {
		if name != "" {
			return nil, errors.New("give a name or an expression, not both")
		}
		compiled, err := compilePartitionerExpression(expression)
		if err != nil {
			return nil, fmt.Errorf("expression: %w", err)
		}
		return &Partitioner{
			Name:         "the expression `" + expression + "`",
			clientAdvice: "give the producer a partitioner that computes the same (Java: partitioner.class), or set each record's partition",
			expression:   compiled,
		}, nil
	}
	p := &Partitioner{Name: name}
	switch name {
	case "":
		return nil, nil
	case "murmur2":
		p.hash = func(key, _ []byte) (uint32, bool) { return murmur2(key), key != nil }
		p.clientAdvice = "set partitioner=murmur2_random in librdkafka, keep the default partitioner in Java, franz-go and KafkaJS, " +
			"or use NewMurmur2Partitioner in Sarama"
	case "murmur2_key_or_value":
		p.hash = func(key, value []byte) (uint32, bool) {
			if key == nil {
				key = value
			}
			return murmur2(key), key != nil
		}
		p.clientAdvice = "use murmur2 (Java's default; partitioner=murmur2_random in librdkafka), " +
			"and for null keys a custom partitioner that hashes the value (Java: partitioner.class)"
	case "crc32":
		// librdkafka's default alone treats an empty key as no key.
		p.hash = func(key, _ []byte) (uint32, bool) { return crc32.ChecksumIEEE(key), len(key) > 0 }
		p.clientAdvice = "set partitioner=consistent_random in librdkafka, use NewConsistentCRCHashPartitioner in Sarama, " +
			"or a custom CRC-32 partitioner elsewhere (Java: partitioner.class)"
	case "fnv1a":
		p.hash = func(key, _ []byte) (uint32, bool) { return fnv1a(key), key != nil }
		p.clientAdvice = "set partitioner=fnv1a_random in librdkafka, keep NewHashPartitioner in Sarama, use SaramaCompatHasher in franz-go, " +
			"or a custom FNV-1a partitioner elsewhere (Java: partitioner.class)"
	default:
		return nil, fmt.Errorf("%q is not murmur2, murmur2_key_or_value, crc32, fnv1a or { expression: CEL }", name)
	}
	return p, nil
}

// partitionFor returns the partition that the record belongs in, out of count, or anyPartition.
func (p *Partitioner) partitionFor(rec *record.Record, count int32) (int32, error) {
	if count <= 0 {
		return 0, errors.New("the topic's number of partitions is not known")
	}
	if p.expression != nil {
		return p.expression.partitionFor(rec, count)
	}
	hash, hashed := p.hash(rec.Key, rec.Value)
	if !hashed {
		return anyPartition, nil
	}
	return int32(hash % uint32(count)), nil
}

// Accepts reports whether the record belongs in the partition under any of the partition counts. It tries every count
// for every record, because a batch that was open when its producer learned of new partitions holds records placed by
// both the old count and the new one.
func (p *Partitioner) Accepts(rec *record.Record, partition int32, counts []int32) bool {
	for _, count := range counts {
		if want, err := p.partitionFor(rec, count); err == nil && (want == partition || want == anyPartition) {
			return true
		}
	}
	return false
}

// ExplainRefusal says why Accepts was false, in words that follow the topic's name.
func (p *Partitioner) ExplainRefusal(rec *record.Record, index int, partition int32, counts []int32) string {
	var count int32
	if len(counts) > 0 {
		count = counts[0]
	}
	want, err := p.partitionFor(rec, count)
	if err != nil {
		return fmt.Sprintf("is partitioned by %s, which cannot place record %d of the batch: %v", p.Name, index, err)
	}
	return fmt.Sprintf("is partitioned by %s: record %d of the batch was sent to partition %d but belongs in partition %d of %d; %s",
		p.Name, index, partition, want, count, p.clientAdvice)
}

// String is the partitioner's name, or its expression.
func (p *Partitioner) String() string { return p.Name }
