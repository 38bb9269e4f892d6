package rule_test

import (
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
)

func TestVersionsCompareByTheirLeadingNumbers(t *testing.T) {
	for version, older := range map[rule.Version]bool{
		"2.9.9": true, "v1.18.0": true, "2": true, "2.3.0-rdkafka-2.11.0": true, "0": true,
		"2.10": false, "2.10.0-SNAPSHOT": false, "10.0": false, "3": false, "99999999999999999999": false, "unknown": false, "": false,
	} {
		if version.Before("2.10.0") != older {
			t.Errorf("%q is before 2.10.0: want %v", version, older)
		}
	}
}
