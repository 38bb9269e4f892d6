//go:build chaos && linux

package chaos

import (
	"fmt"
	"testing"
)

// recordID is a record's whole value: who wrote it, and its place among that producer's records.
type recordID struct {
	namespace string
	producer  int
	sequence  int
}

const stampFormat = "%s %d %d"

func (s recordID) encode() []byte {
	return fmt.Appendf(nil, stampFormat, s.namespace, s.producer, s.sequence)
}

// findings count what is wrong with a topic.
type findings struct{ lost, duplicated, reordered, foreign int }

// checker compares one topic with what its namespace's producers were told was written.
type checker struct {
	namespace string
	seen      [][]bool       // by producer and sequence
	latest    map[[2]int]int // sequence, by producer and partition
	found     findings
}

// newChecker expects each producer's sequences from 0 up to its count.
func newChecker(namespace string, counts []int) *checker {
	c := &checker{namespace: namespace, latest: map[[2]int]int{}}
	for _, count := range counts {
		c.seen = append(c.seen, make([]bool, count))
		c.found.lost += count
	}
	return c
}

// read takes a partition's records in order. One that no producer of the namespace wrote is foreign.
func (c *checker) read(partition int32, value []byte) {
	var s recordID
	_, err := fmt.Sscanf(string(value), stampFormat, &s.namespace, &s.producer, &s.sequence)
	switch {
	case err != nil || s.namespace != c.namespace || uint(s.producer) >= uint(len(c.seen)) || uint(s.sequence) >= uint(len(c.seen[s.producer])):
		c.found.foreign++
	case c.seen[s.producer][s.sequence]:
		c.found.duplicated++
	default:
		c.seen[s.producer][s.sequence] = true
		c.found.lost--
		stream := [2]int{s.producer, int(partition)}
		if s.sequence < c.latest[stream] {
			c.found.reordered++
		}
		c.latest[stream] = s.sequence
	}
}

func TestFaultsOfEachKindAreFoundByTheChecker(t *testing.T) {
	for _, c := range []struct {
		log  []string
		want findings
	}{
		{[]string{"a 0 0", "a 1 0", "a 0 1", "a 0 2"}, findings{}},
		{[]string{"a 0 0", "a 1 0", "a 0 2"}, findings{lost: 1}},
		{[]string{"a 0 0", "a 1 0", "a 0 1"}, findings{lost: 1}},
		{[]string{"a 0 0", "a 1 0", "a 0 1", "a 0 1", "a 0 2"}, findings{duplicated: 1}},
		{[]string{"a 0 0", "a 1 0", "a 0 2", "a 0 1"}, findings{reordered: 1}},
		{[]string{"a 0 0", "b 1 0", "a 0 1", "a 0 2"}, findings{lost: 1, foreign: 1}},
		{[]string{"a 0 0", "a 1 0", "a 0 1", "a 0 2", "a 0 3", "torn"}, findings{foreign: 2}},
	} {
		checker := newChecker("a", []int{3, 1})
		for _, value := range c.log {
			checker.read(0, []byte(value))
		}
		if checker.found != c.want {
			t.Errorf("%q: found %+v, want %+v", c.log, checker.found, c.want)
		}
	}
}
