package batch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

const topic = "shop.orders"

type settings = rule.ProduceSettings

func judge(t testing.TB, audited, enforced []settings) *policy.Judge {
	t.Helper()
	var namespace rule.Namespace
	for i, s := range slices.Concat(audited, enforced) {
		produce, err := rule.CompileProduce(s)
		if err != nil {
			t.Fatal(err)
		}
		namespace.Policies = append(namespace.Policies, &rule.Policy{Name: fmt.Sprint("p", i), Audit: i < len(audited), Produce: produce})
	}
	j, err := policy.NewJudge(namespace)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func enforced(t testing.TB, s settings) *policy.ProduceRules {
	return judge(t, nil, []settings{s}).Produce(topic)
}

func audited(t testing.TB, s settings) *policy.ProduceRules {
	return judge(t, []settings{s}, nil).Produce(topic)
}

func keyed(key string) kmsg.Record {
	return kmsg.Record{Key: []byte(key), Value: []byte("private-value")}
}

func plain(records ...kmsg.Record) []byte { return recordtest.Plain().Batch(records...) }

func TestEachRuleRefusesWithItsRemedyAndOnlyReportsUnderAudit(t *testing.T) {
	traced := kmsg.Record{Headers: []kmsg.Header{{Key: "other"}, {Key: "trace-id"}}}
	idempotent := recordtest.Wrap(record.None, 1, recordtest.Encode(traced), func(b *kmsg.RecordBatch) { b.ProducerID = 0 })
	here, elsewhere := keyed(keyIn(3, 12)), keyed(keyIn(7, 12))
	for _, c := range []struct {
		rule      string
		settings  settings
		good, bad []byte
		badAcks   int16
		want      string
	}{
		{"acks", settings{Acks: "all"}, plain(here), plain(here), 1, "acks=1; set acks=all"},
		{"acks", settings{Acks: "leader"}, plain(here), plain(here), 0, "acks=0; set acks=1 or acks=all"},
		{"idempotent", settings{Idempotent: true}, idempotent, plain(here), -1, "enable.idempotence=true"},
		{"compression", settings{Compression: []string{"gzip", "zstd"}}, recordtest.Formats()[1].Batch(here), plain(here), -1, "none; set compression.type to gzip or zstd"},
		{"headers", settings{Headers: []string{"trace-id"}}, plain(traced), plain(traced, here, here), -1, `"trace-id" in every record; record 1 `},
		{"key", settings{Key: "required"}, plain(here), plain(here, traced), -1, "record 1 of the batch has a null key"},
		{"key", settings{Key: "required"}, plain(here), plain(keyed("")), -1, "record 0 of the batch has an empty key"},
		{"partitioner", settings{Partitioner: "murmur2"}, plain(here), plain(here, here, elsewhere, elsewhere), -1,
			"record 2 of the batch was sent to partition 3 but belongs in partition 7 of 12; set partitioner=murmur2_random"},
	} {
		for _, rules := range []struct {
			*policy.ProduceRules
			audit bool
		}{{enforced(t, c.settings), false}, {audited(t, c.settings), true}} {
			if v, err := check(rules.ProduceRules, -1, 3, []int32{12}, c.good); v != nil || err != nil {
				t.Errorf("%s: a good batch got %v, %v", c.rule, v, err)
			}
			// The bad batches hide behind a good one.
			v, err := check(rules.ProduceRules, c.badAcks, 3, []int32{12}, slices.Concat(c.good, c.bad, c.bad))
			if err != nil || len(v) != 1 {
				t.Fatalf("%s: got %v, %v; want one violation", c.rule, v, err)
			}
			if got := v[0]; got.Rule != "produce."+c.rule || got.Audit != rules.audit || got.Name != topic ||
				!strings.Contains(got.Message, c.want) || strings.Contains(got.Message, "private") {
				t.Errorf("got %+v, want %q and no record data", got, c.want)
			}
		}
	}
}

func TestAnAuditedPolicyDoesNotHideAnEnforcedOne(t *testing.T) {
	rules := judge(t, []settings{{Headers: []string{"h"}}}, []settings{{Key: "required"}}).Produce(topic)
	v, err := check(rules, -1, 0, nil, plain(keyed("a"), keyed("b"), kmsg.Record{}))
	if err != nil || len(v) != 2 || v.Refusal() == nil || v.Refusal().Rule != "produce.key" {
		t.Fatalf("got %v, %v", v, err)
	}
}

func TestUnreadableBatchGetsKafkasErrorUnlessRulesAreOnlyAudited(t *testing.T) {
	good, one := plain(keyed("a")), recordtest.Encode(keyed("a"))
	edited := func(edit func(*kmsg.RecordBatch)) []byte { return recordtest.Wrap(record.None, 1, one, edit) }
	flipped := slices.Clone(good)
	flipped[len(flipped)-3] ^= 1
	half := recordtest.Formats()[6].Batch(kmsg.Record{Key: []byte("a"), Value: make([]byte, maxDecompressed/2)})
	type unreadable struct {
		records []byte
		want    error
	}
	cases := map[string]unreadable{
		"nothing":         {nil, ErrInvalid},
		"cut short":       {good[:len(good)-1], ErrCorrupt},
		"trailing bytes":  {append(slices.Clone(good), 0), ErrCorrupt},
		"flipped bit":     {flipped, ErrCorrupt},
		"negative length": {edited(func(b *kmsg.RecordBatch) { b.Length = -1 }), ErrCorrupt},
		"short header":    {edited(func(b *kmsg.RecordBatch) { b.Length = 20 }), ErrCorrupt},
		"format v0":       {(&kmsg.MessageV0{MessageSize: 14}).AppendTo(nil), ErrInvalid},
		"format v1":       {(&kmsg.MessageV1{MessageSize: 22, Magic: 1}).AppendTo(nil), ErrInvalid},
		"format v3":       {edited(func(b *kmsg.RecordBatch) { b.Magic = 3 }), ErrCorrupt},
		"unknown codec":   {recordtest.Wrap(5, 1, one), ErrInvalid},
		"control batch":   {edited(func(b *kmsg.RecordBatch) { b.Attributes = 0x20 }), ErrInvalid},
		"no records":      {recordtest.Wrap(record.None, 0, nil), ErrInvalid},
		"missing record":  {recordtest.Wrap(record.None, 2, one), ErrInvalid},
		"hidden record":   {recordtest.Wrap(record.None, 1, recordtest.Encode(keyed("a"), kmsg.Record{})), ErrInvalid},
		"past cap in sum": {slices.Concat(half, half), ErrTooLarge},
	}
	for _, format := range recordtest.Formats()[1:] {
		cases[format.Name+" garbage"] = unreadable{recordtest.Wrap(format.Codec, 1, []byte("\x05\xffnot compressed")), ErrCorrupt}
	}
	strict, lenient := enforced(t, settings{Key: "required"}), audited(t, settings{Key: "required"})
	for name, c := range cases {
		if _, err := check(strict, -1, 0, nil, c.records); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		if v, err := check(lenient, -1, 0, nil, c.records); err != nil || len(v) != 1 || v.Refusal() != nil {
			t.Errorf("%s under audit: got %v, %v; want one report", name, v, err)
		}
	}
}

func TestRecordsAreNotReadForRulesOnHeadersAlone(t *testing.T) {
	garbage := recordtest.Wrap(record.Zstd, 1, []byte("not zstd"))
	rules := enforced(t, settings{Acks: "all", Compression: []string{"zstd"}})
	if v, err := check(rules, -1, 0, nil, garbage); v != nil || err != nil {
		t.Errorf("got %v, %v", v, err)
	}
	garbage[22] = byte(record.Gzip)
	if v, err := check(rules, -1, 0, nil, garbage); v != nil || !errors.Is(err, ErrCorrupt) {
		t.Errorf("a damaged codec got %v, %v; want the error that clients retry", v, err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, s := range map[string]settings{
		`acks: "0"`:                {Acks: "0"},
		`compression: "brotli"`:    {Compression: []string{"brotli"}},
		"compression: an empty":    {Compression: []string{}},
		"headers: ":                {Headers: []string{""}},
		`key: "yes"`:               {Key: "yes"},
		`partitioner: "md5"`:       {Partitioner: "md5"},
		"not both":                 {Partitioner: "crc32", Expression: "0"},
		"undeclared reference":     {Expression: "nothing"},
		"a partition is an int":    {Expression: "key == null"},
		"allow_growth: has no eff": {AllowGrowth: true},
	} {
		if _, err := rule.CompileProduce(s); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzCheckNeverPassesARecordThatKmsgFindsKeyless(f *testing.F) {
	for _, format := range recordtest.Formats() {
		f.Add(format.Batch(keyed("a"), kmsg.Record{}))
	}
	f.Add(recordtest.Encode(keyed("a")))
	rules := enforced(f, settings{Key: "required", Partitioner: "murmur2"})
	f.Fuzz(func(t *testing.T, data []byte) {
		Totals(data)
		_, err := check(rules, -1, 0, []int32{1}, data)
		if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrInvalid) && !errors.Is(err, ErrTooLarge) {
			t.Fatalf("an error without a code: %v", err)
		}
		// As a payload too, since a fuzzer cannot guess a CRC.
		v, err := check(rules, -1, 0, []int32{1}, recordtest.Wrap(record.None, 1, data))
		var decoded kmsg.Record
		if v == nil && err == nil && decoded.ReadFrom(data) == nil && len(decoded.Key) == 0 {
			t.Fatal("passed a record without a key")
		}
	})
}
