package rule

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/glob"
)

// frameworkTopics lists the topics that each framework names and configures itself.
func frameworkTopics() map[string][]string {
	return map[string][]string{
		"streams": {
			"*-changelog", "*-repartition",
			// Foreign-key joins, named and unnamed.
			"*-subscription-registration-topic", "*-subscription-response-topic",
			"*-KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION-*-topic", "*-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-*-topic",
		},
		"connect": {"*connect-configs", "*connect-offsets", "*connect-status", "*connect-statuses"},
		"mirrormaker": {
			"heartbeats", "*.heartbeats", "*.checkpoints.internal",
			"mm2-configs.*.internal", "mm2-offsets.*.internal", "mm2-status.*.internal", "mm2-offset-syncs.*.internal",
		},
		"schema-registry": {"_schemas", "_schema_encoders"},
		// Retry topics, alone or numbered by attempt or delay, and dead-letter topics under the new and the old suffix.
		"spring": {"*-retry", "*-retry-*", "*-dlt", "*.DLT"},
		"quix":   {"changelog__*", "repartition__*", "source__*"},
		"faust":  {"*-changelog", "*-repartition", "*-__assignor-__leader", "f-reply-*"},
	}
}

// Frameworks returns the names that Framework knows, sorted.
func Frameworks() []string { return slices.Sorted(maps.Keys(frameworkTopics())) }

// Framework returns the globs of the topics that a framework creates for itself.
func Framework(name string) ([]glob.Glob, error) {
	texts, ok := frameworkTopics()[strings.ToLower(name)]
	if !ok {
		return nil, fmt.Errorf("unknown framework %q: use one of %s", name, strings.Join(Frameworks(), ", "))
	}
	globs := make([]glob.Glob, len(texts))
	for i, text := range texts {
		var err error
		globs[i], err = glob.Compile(text)
		if err != nil {
			return nil, err
		}
	}
	return globs, nil
}
