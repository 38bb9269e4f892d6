package store

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
)

// Users have these bytes on their brokers.
const (
	storedNamespace = "shop-{topic} shop-{group} shop-{transactional.id}"
	storedKey       = `{"version":1,"namespace":"` + storedNamespace + `","resource_type":"TRANSACTIONAL_ID","resource_name":"a\u003cb é",` +
		`"pattern_type":"PREFIXED","principal":"User:mailer","host":"*","operation":"DESCRIBE_CONFIGS","permission":"DENY"}`
	storedValue = `{"version":1,"created_by":"ci"}`
)

func TestARecordOfVersionOneKeepsItsBytes(t *testing.T) {
	acl := access.ACL{
		Type: access.TransactionalID, Name: "a<b é", Pattern: kmsg.ACLResourcePatternTypePrefixed,
		Principal: "User:mailer", Host: "*", Operation: access.DescribeConfigs, Permission: kmsg.ACLPermissionTypeDeny,
	}
	if record := encodeACL(storedNamespace, acl, true, "ci"); string(record.Key) != storedKey || string(record.Value) != storedValue {
		t.Errorf("wrote %s = %s", record.Key, record.Value)
	}
	key, err := decodeACL(&kgo.Record{Key: []byte(storedKey), Value: []byte(storedValue)})
	if err != nil || key.ACL != acl || key.Namespace != storedNamespace {
		t.Errorf("read %+v, %v", key, err)
	}
}

func TestARecordThatIsNotUnderstoodIsAnErrorOfItsNamespace(t *testing.T) {
	for name, record := range map[string][2]string{
		"a later key":          {strings.Replace(storedKey, `"version":1`, `"version":2`, 1), storedValue},
		"a later value":        {storedKey, `{"version":2}`},
		"an empty value":       {storedKey, `{}`},
		"one more field":       {strings.Replace(storedKey, `"host"`, `"until":5,"host"`, 1), storedValue},
		"an unknown operation": {strings.Replace(storedKey, "DESCRIBE_CONFIGS", "FLY", 1), storedValue},
		"a filter's pattern":   {strings.Replace(storedKey, "PREFIXED", "MATCH", 1), storedValue},
	} {
		if key, err := decodeACL(&kgo.Record{Key: []byte(record[0]), Value: []byte(record[1])}); err == nil || key.Namespace != storedNamespace {
			t.Errorf("%s: read %+v, %v", name, key, err)
		}
	}
}
