//go:build interop

package access

import (
	"fmt"
	"testing"

	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// TestRealKafka runs its parts one after the other on one broker. The gateway reaches it as a super user.
func TestRealKafka(t *testing.T) {
	logins := "org.apache.kafka.common.security.plain.PlainLoginModule required"
	for _, user := range append(principals(), admin) {
		logins += fmt.Sprintf(" user_%s=%q", user, rig.Password)
	}
	properties := map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users":           "User:ANONYMOUS;User:" + admin,
		"listener.name.login.sasl.enabled.mechanisms": "PLAIN",
		"listener.name.login.plain.sasl.jaas.config":  logins + ";",
		"group.coordinator.append.linger.ms":          "0",
		"share.coordinator.append.linger.ms":          "0",
		"log.cleaner.backoff.ms":                      "200",
	}
	// Members that were joined by hand stay in their groups, and real ones hear of a change soon.
	for _, kind := range []string{"consumer", "share", "streams"} {
		for key, value := range map[string]string{
			"session.timeout.ms": "3600000", "max.session.timeout.ms": "3600000", "heartbeat.interval.ms": "500", "min.heartbeat.interval.ms": "500",
		} {
			properties["group."+kind+"."+key] = value
		}
	}
	kafka := harness.StartKafka(t, harness.KafkaOptions{
		Properties: properties, Listeners: []harness.Listener{{Name: saslListener, Protocol: "SASL_PLAINTEXT"}},
	})
	t.Run("authorizer", func(t *testing.T) { answersAreThoseOfKafkasAuthorizer(t, kafka) })
	t.Run("withdrawal", func(t *testing.T) { aWithdrawnACLStopsAConsumerOnAnotherReplica(t, kafka) })
	t.Run("regex", func(t *testing.T) { aRegexDoesNotReachTheStore(t, kafka) })
	t.Run("compaction and outage", func(t *testing.T) { aclsOutliveCompactionRestartsAndAnOutage(t, kafka) })
}
