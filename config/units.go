package config

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// parseSize reads a size such as 256MiB. It also takes Kubernetes' spelling, 256Mi.
func parseSize(text string) (int64, bool) {
	if strings.HasSuffix(text, "i") {
		text += "B"
	}
	return rule.ParseBytes(text)
}

func formatSize(size int) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if shift := 30 - 10*i; size%(1<<shift) == 0 {
			return fmt.Sprintf("%d%s", size>>shift, unit)
		}
	}
	return fmt.Sprintf("%d bytes", size)
}

func readSize(n yamlfile.Node, least, most, fallback int) int {
	text := n.Word()
	if text == "" {
		return fallback
	}
	switch size, ok := parseSize(text); {
	case !ok:
		n.Errorf("%s must be a whole number of bytes, or a size such as 100MiB in KB, MB, GB, KiB, MiB or GiB", n.Quoted())
	case size < int64(least):
		n.Errorf("%s must be at least %s", n.Quoted(), formatSize(least))
	case size > int64(most):
		n.Errorf("%s must be at most %s", n.Quoted(), formatSize(most))
	default:
		return int(size)
	}
	return fallback
}

func readRate(n yamlfile.Node) snapshot.Rate {
	text := n.Word()
	size, ok := parseSize(strings.TrimSpace(strings.TrimSuffix(strings.ToLower(text), "/s")))
	if text != "" && (!ok || size < 1) {
		n.Errorf("%s must be bytes a second above zero, such as 10MB/s or 512KiB/s", n.Quoted())
		return 0
	}
	return snapshot.Rate(size)
}

// readDuration reads a time with a unit. It refuses a bare number, which Kafka users mean in milliseconds and others
// in seconds.
func readDuration(n yamlfile.Node, least, fallback time.Duration) time.Duration {
	text := strings.ToLower(n.Word())
	if text == "" {
		return fallback
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		ms, ok := rule.ParseMilliseconds(text)
		if !ok || ms < 0 || ms > math.MaxInt64/int64(time.Millisecond) || strings.TrimRight(text, "0123456789") != text {
			n.Errorf("%s must be a time with its unit, such as 500ms, 30s, 10m, 1h30m or 7d", n.Quoted())
			return fallback
		}
		duration = time.Duration(ms) * time.Millisecond
	}
	if duration < least {
		n.Errorf("%s must be at least %s", n.Quoted(), least)
		return fallback
	}
	return duration
}
