package rule_test

import (
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
)

func TestAValueIsReadAsABrokerReadsIt(t *testing.T) {
	const ratio, throttled = "min.cleanable.dirty.ratio", "leader.replication.throttled.replicas"
	for _, c := range []struct{ key, spelt, want string }{
		{"preallocate", " True\t", "true"}, {"preallocate", "\x00FALSE", "false"},
		{"segment.ms", "+007", "7"}, {"segment.ms", "-0", "0"}, {"segment.ms", "٤２", "42"},
		{"retention.ms", "-01", "-1"}, {"retention.bytes", "-5", "-1"}, {"local.retention.ms", "-02", "-2"},
		{"cleanup.policy", " compact,compact", "compact"}, {"cleanup.policy", "delete , compact", "compact,delete"},
		{"cleanup.policy", " ", ""}, {throttled, "1:2, 00:01", "0:1,1:2"},
		{ratio, ".50", "0.5"}, {ratio, "1", "1.0"}, {ratio, "5e-1d", "0.5"}, {ratio, "0x1p-1", "0.5"}, {ratio, "0.0001", "1.0E-4"},
		// A broker refuses these.
		{"segment.ms", "+-1", "+-1"}, {"segment.ms", "1e3", "1e3"}, {"compression.type", "ZSTD", "ZSTD"}, {"retention.ms", "", ""},
	} {
		if got := rule.Normal(c.key, c.spelt); got != c.want {
			t.Errorf("%s=%q is read as %q, want %q", c.key, c.spelt, got, c.want)
		}
	}
}
