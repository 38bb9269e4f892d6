package batch

import (
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/policy"
)

// javaPartition is franz-go's port of the Java client's placement.
func javaPartition(key []byte, count int) int {
	return kgo.StickyKeyPartitioner(nil).ForTopic(topic).Partition(&kgo.Record{Key: key}, count)
}

// keyIn returns a key that murmur2 places in the partition.
func keyIn(partition, count int) string {
	for i := 0; ; i++ {
		if key := "private-" + strconv.Itoa(i); javaPartition([]byte(key), count) == partition {
			return key
		}
	}
}

// acceptedIn returns the partitions, out of the first count, that take the batch.
func acceptedIn(t *testing.T, rules *policy.ProduceRules, encoded []byte, counts ...int32) string {
	t.Helper()
	var accepted []int32
	for partition := range counts[0] {
		v, err := check(rules, -1, partition, counts, encoded)
		if err != nil {
			t.Fatal(err)
		}
		if v == nil {
			accepted = append(accepted, partition)
		}
	}
	return fmt.Sprint(accepted)
}

func TestEachHashAgreesWithAnIndependentOneOnTenThousandKeys(t *testing.T) {
	for name, oracle := range map[string]func([]byte, int) int{
		"murmur2": javaPartition,
		"crc32":   func(key []byte, count int) int { return int(crc32.ChecksumIEEE(key) % uint32(count)) },
		"fnv1a": kgo.SaramaCompatHasher(func(key []byte) uint32 {
			h := fnv.New32a()
			h.Write(key)
			return h.Sum32()
		}),
	} {
		builtIn, inCEL := enforced(t, settings{Partitioner: name}), enforced(t, settings{Expression: name + "(key) % partitions"})
		random := rand.NewChaCha8([32]byte{})
		for i := range 10_000 {
			key, count := make([]byte, 1+i%40), 2+i%997
			_, _ = random.Read(key)
			encoded, want := plain(kmsg.Record{Key: key}), oracle(key, count)
			for _, rules := range []*policy.ProduceRules{builtIn, inCEL} {
				right, _ := check(rules, -1, int32(want), []int32{int32(count)}, encoded)
				wrong, _ := check(rules, -1, int32((want+1)%count), []int32{int32(count)}, encoded)
				if right != nil || wrong == nil {
					t.Fatalf("%s: key %x belongs in %d of %d; there it got %v, and next door %v", name, key, want, count, right, wrong)
				}
			}
		}
	}
}

func TestNullAndEmptyKeysGoWhereEachClientPutsThem(t *testing.T) {
	const anywhere = "[0 1 2 3 4 5 6]"
	only := func(key string) string { return fmt.Sprintf("[%d]", javaPartition([]byte(key), 7)) }
	null, empty := kmsg.Record{Value: []byte("v")}, kmsg.Record{Key: []byte{}, Value: []byte("v")}
	for i, c := range []struct {
		partitioner string
		record      kmsg.Record
		want        string
	}{
		{"murmur2", null, anywhere},
		{"murmur2", empty, only("")},
		{"crc32", null, anywhere},
		{"crc32", empty, anywhere},
		{"fnv1a", null, anywhere},
		{"fnv1a", empty, fmt.Sprintf("[%d]", (1<<32-2166136261)%7)},
		{"murmur2_key_or_value", null, only("v")},
		{"murmur2_key_or_value", empty, only("")},
		{"murmur2_key_or_value", kmsg.Record{}, anywhere},
	} {
		if got := acceptedIn(t, enforced(t, settings{Partitioner: c.partitioner}), plain(c.record), 7); got != c.want {
			t.Errorf("case %d, %s: accepted in %s, want %s", i, c.partitioner, got, c.want)
		}
	}
}

func TestOneBatchMayMixTheCurrentCountWithARecentOne(t *testing.T) {
	rules := enforced(t, settings{Partitioner: "murmur2"})
	byOld, byNew := keyed(keyIn(5, 8)), keyed(keyIn(1, 8)) // both in 1 of 4
	if got := acceptedIn(t, rules, plain(byOld, byNew), 8, 4); got != "[1]" {
		t.Errorf("with the recent count: accepted in %s", got)
	}
	if got := acceptedIn(t, rules, plain(byOld, byNew), 8); got != "[]" {
		t.Errorf("without it: accepted in %s", got)
	}
	for _, unknown := range [][]int32{nil, {0}} {
		if v, _ := check(rules, -1, 1, unknown, plain(byNew)); v.Refusal() == nil {
			t.Errorf("counts %v passed", unknown)
		}
	}
}

func TestGrowthIsRefusedUnlessThePolicyAllowsIt(t *testing.T) {
	for _, c := range []struct {
		settings settings
		after    int32
		refused  bool
	}{
		{settings{Partitioner: "murmur2"}, 8, true},
		{settings{Partitioner: "murmur2"}, 4, false},
		{settings{Partitioner: "murmur2", AllowGrowth: true}, 8, false},
		{settings{Key: "required"}, 8, false},
	} {
		j := judge(t, nil, []settings{c.settings})
		v := j.Change(policy.Topic{Name: topic, Partitions: 4}, policy.Topic{Name: topic, Partitions: c.after}, "")
		if (v.Refusal() != nil) != c.refused || c.refused && !j.Governs(topic) {
			t.Errorf("%+v, from 4 to %d: got %v", c.settings, c.after, v)
		}
	}
}

func TestExpressionSeesKeyValueHeadersAndCount(t *testing.T) {
	r := kmsg.Record{Value: []byte("eu:2"), Headers: []kmsg.Header{{Key: "shard", Value: []byte("0")}, {Key: "shard", Value: []byte("1")}, {Key: "flag"}}}
	for expression, want := range map[string]string{
		"key == null ? -1 : 0":                    "[0 1 2 3]",
		"int(string(value).split(':')[1])":        "[2]",
		"int(string(headers['shard']))":           "[1]",
		"'flag' in headers ? partitions - 1 : 0":  "[3]",
		"murmur2('eu:2') == murmur2(value) ? 1:0": "[1]",
		"murmur2(key) % partitions":               "[]",
		"partitions":                              "[]",
		"-2":                                      "[]",
	} {
		if got := acceptedIn(t, enforced(t, settings{Expression: expression}), plain(r), 4); got != want {
			t.Errorf("%s: accepted in %s, want %s", expression, got, want)
		}
	}
}

func TestFailingExpressionDoesNotQuoteTheRecord(t *testing.T) {
	for _, expression := range []string{"size(headers[string(key)])", "int(string(key))"} {
		v, _ := check(enforced(t, settings{Expression: expression}), -1, 0, []int32{4}, plain(keyed("5550123")))
		if v.Refusal() == nil || strings.Contains(v.Refusal().Message, "5550123") {
			t.Errorf("%s: got %v", expression, v)
		}
	}
}
