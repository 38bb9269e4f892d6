package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// aclVersion is the version of the ACL topic's records. Users have stored them, so every later release reads this one.
const aclVersion = 1

// aclKey is a record's key. It holds the whole ACL, so that compaction keeps the last word on each.
type aclKey struct {
	Version   int               `json:"version"`
	Namespace snapshot.StoreKey `json:"namespace"`
	access.ACL
}

// aclValue is the value of a record that adds its ACL. One that removes it has none.
type aclValue struct {
	Version   int    `json:"version"`
	CreatedBy string `json:"created_by"`
}

// encodeACL returns the record that adds or removes an ACL.
func encodeACL(namespace snapshot.StoreKey, acl access.ACL, present bool, by string) *kgo.Record {
	record := new(kgo.Record)
	record.Key, _ = json.Marshal(aclKey{aclVersion, namespace, acl}) // neither holds anything that JSON lacks
	if present {
		record.Value, _ = json.Marshal(aclValue{aclVersion, by})
	}
	return record
}

// decodeACL reads a record. Even with an error the key has the namespace, if that much can be read.
func decodeACL(record *kgo.Record) (key aclKey, err error) {
	if err := json.Unmarshal(record.Key, &key); err != nil {
		var known struct{ Namespace snapshot.StoreKey }
		_ = json.Unmarshal(record.Key, &known) // it stays empty if not even that can be read
		return aclKey{Namespace: known.Namespace}, fmt.Errorf("its key: %w", err)
	}
	value := aclValue{Version: aclVersion}
	if record.Value != nil {
		value.Version = 0
		if err := json.Unmarshal(record.Value, &value); err != nil {
			return key, fmt.Errorf("its value: %w", err)
		}
	}
	if key.Version != aclVersion || value.Version != aclVersion {
		return key, fmt.Errorf("it is not of version %d, the only one that this topicwarden reads", aclVersion)
	}
	// The tombstone that the gateway writes for an ACL removes only the record with exactly the same key.
	if canonical, _ := json.Marshal(key); !bytes.Equal(canonical, record.Key) {
		return key, errors.New("its key is not spelled as the gateway writes it")
	}
	return key, key.Check()
}
