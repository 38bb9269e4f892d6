package rule

import "encoding/binary"

// Each function here removes the sign as its client does, so the partition is always the hash modulo the count.

// murmur2 is MurmurHash2 with the Java client's seed, and with the sign bit cleared.
func murmur2(data []byte) uint32 {
	const seed, multiplier = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		word := binary.LittleEndian.Uint32(data) * multiplier
		h = h*multiplier ^ (word^word>>24)*multiplier
	}
	if len(data) > 0 {
		for i, c := range data {
			h ^= uint32(c) << (8 * i)
		}
		h *= multiplier
	}
	h = (h ^ h>>13) * multiplier
	return (h ^ h>>15) & 0x7fffffff
}

// fnv1a is the absolute value of 32-bit FNV-1a read as a signed number, as in Sarama.
func fnv1a(data []byte) uint32 {
	const offset, prime = 2166136261, 16777619
	h := uint32(offset)
	for _, c := range data {
		h = (h ^ uint32(c)) * prime
	}
	if int32(h) < 0 {
		return -h
	}
	return h
}
