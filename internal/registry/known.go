package registry

import (
	"context"
	"regexp"
	"strconv"
	"sync"

	"github.com/topicwarden/topicwarden/internal/record"
)

// maxKnown bounds the ids that are remembered. What is pushed out is looked up again.
const maxKnown = 100_000

// knownIDs are the ids that were found under their topic's subject. That one was not found is never remembered, since
// it may be registered at any moment.
type knownIDs struct {
	mu  sync.RWMutex
	ids map[topicID]struct{}
}

type topicID struct {
	topic string // physical
	id    record.SchemaID
}

// Knows reports whether LookUp has found an id under a physical topic's subject. It does not allocate or wait.
func (c *Client) Knows(topic string, id record.SchemaID) bool {
	c.known.mu.RLock()
	defer c.known.mu.RUnlock()
	_, known := c.known.ids[topicID{topic, id}]
	return known
}

// LookUp asks the registry whether an id is registered under a physical topic's subject.
func (c *Client) LookUp(ctx context.Context, topic string, id record.SchemaID) (registered bool, err error) {
	number := int(id.Number())
	if id.IsGUID {
		number, err = c.idOfGUID(ctx, id.String())
	}
	var uses []subjectVersion
	if err == nil && number >= 0 {
		subject := topic + "-" + id.Part.String()
		uses, err = list(ctx, c, get(nil, "schemas", "ids", strconv.Itoa(number), "versions"), func(use *subjectVersion) bool { return use.Subject == subject })
	}
	if len(uses) == 0 || err != nil {
		if hasCode(err, codeSchemaNotFound) {
			err = nil
		}
		return false, err
	}
	c.known.add(topicID{topic, id})
	return true, nil
}

func (k *knownIDs) add(found topicID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ids == nil {
		k.ids = map[topicID]struct{}{}
	}
	for other := range k.ids {
		if len(k.ids) < maxKnown {
			break
		}
		delete(k.ids, other)
	}
	k.ids[found] = struct{}{}
}

// defaultContext is the only one of a registry's contexts that the gateway serves.
const defaultContext = "."

type contextID struct {
	Context string `json:"context"`
	ID      int    `json:"id"`
}

var guidForm = regexp.MustCompile(`^[[:xdigit:]-]{36}$`)

// idOfGUID returns errNoSchema for a GUID that is not known, and from a registry that has none.
func (c *Client) idOfGUID(ctx context.Context, guid string) (int, error) {
	if !guidForm.MatchString(guid) {
		return 0, errNoSchema
	}
	ids, err := fetch[[]contextID](ctx, c, get(nil, "schemas", "guids", guid, "ids"))
	for _, found := range ids {
		if found.Context == defaultContext {
			return found.ID, nil
		}
	}
	if err == nil || isNotFound(err) {
		return 0, errNoSchema
	}
	return 0, err
}
