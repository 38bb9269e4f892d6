package api

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
)

// unreviewed lists the fields of an API that have no role, and the roles that have no field on the wire.
func unreviewed(r *row) (problems []string) {
	for version := r.min; version <= r.max; version++ {
		if err := r.mismatch(version); err != nil {
			return []string{err.Error()}
		}
	}
	for side, p := range map[string]fieldRoles{"request": r.request, "reply": r.reply} {
		onTheWire := map[string]bool{}
		for version := r.min; version <= r.max; version++ {
			n := r.layouts[version]().request
			if side == "reply" {
				n = r.layouts[version]().reply
			}
			eachText(n.Struct, "", func(prefix, name string) { onTheWire[prefix+name] = true })
		}
		for path, role := range p {
			if !onTheWire[path] {
				problems = append(problems, side+" has no field "+path)
			}
			if role == byHandler && r.serve == nil {
				problems = append(problems, side+" field "+path+" is left to a handler, and there is none")
			}
			for _, kind := range resourceTypesOf(role) {
				if r.needs.on(kind) == 0 {
					problems = append(problems, side+" field "+path+" has no operation for a "+kind.String())
				}
			}
		}
	}
	return problems
}

func resourceTypesOf(r role) []access.ResourceType {
	switch r {
	case topicName, topicID, groupID, transactionalID:
		return []access.ResourceType{r.resourceType()}
	case coordinatorKey:
		return []access.ResourceType{access.Group, access.TransactionalID}
	case resourceName:
		return []access.ResourceType{access.Topic, access.Group}
	default:
		return nil
	}
}

func TestTheGuardNoticesANameWithoutAnOperation(t *testing.T) {
	r := NewTable().row(int16(kmsg.AddOffsetsToTxn))
	r.needs.group = 0
	if problems := unreviewed(r); len(problems) != 1 || !strings.Contains(problems[0], "Group has no operation") {
		t.Errorf("got %q", problems)
	}
}

// A kmsg that has a new key, version or field fails here until someone has decided what it holds.
func TestEveryFieldOfEveryAPIHasBeenReviewed(t *testing.T) {
	table := NewTable()
	for key := range int16(kmsg.MaxKey + 1) {
		name, r := kmsg.NameForKey(key), table.row(key)
		if r == nil {
			t.Errorf("%s has no row", name)
			continue
		}
		if newest := r.key.Request().MaxVersion(); r.max != newest && r.key != kmsg.AddPartitionsToTxn {
			t.Errorf("%s is served up to v%d, and kmsg has v%d", name, r.max, newest)
		}
		if r.audience == everyone {
			for _, problem := range unreviewed(r) {
				t.Errorf("%s: %s", name, problem)
			}
		}
	}
}

// Operators see every name, but no client is told an address at which to go around the gateway.
func TestNoOperatorsReplyHoldsANodesAddress(t *testing.T) {
	for _, r := range NewTable().rows {
		if r.audience != operators || r.key == kmsg.DescribeQuorum { // whose handler removes them
			continue
		}
		eachText(r.layouts[r.max]().reply.Struct, "", func(prefix, name string) {
			if name == "Host" && !strings.HasSuffix(prefix, "ACLs.") {
				t.Errorf("%s holds %s%s", r.key.Name(), prefix, name)
			}
		})
	}
}

func TestTheGuardNoticesAFieldWithoutARole(t *testing.T) {
	r := NewTable().row(int16(kmsg.Produce))
	delete(r.reply, "Brokers.Host")
	if problems := unreviewed(r); len(problems) != 1 || !strings.Contains(problems[0], "Brokers.Host") {
		t.Errorf("got %q", problems)
	}
}

// Another kmsg may rename a field, or add one. Editing a row has the same effect.
func TestAnAPIWhoseRowDoesNotMatchKmsgIsNotServed(t *testing.T) {
	for name, c := range map[string]struct {
		request    fieldRoles
		cause      string
		advertised bool
	}{
		"a renamed field": {fieldRoles{"GroupName": groupID}, "HeartbeatRequest has no field GroupName", false},
		"a retyped field": {fieldRoles{"Group": groupID, "Generation": groupID}, "no field Generation", false},
		"an added field":  {fieldRoles{}, "field Group has no role", true},
	} {
		table := NewTable()
		r := table.row(int16(kmsg.Heartbeat))
		r.request = c.request
		table.add(r)
		h, frame := encode(t, &kmsg.HeartbeatRequest{Version: 4, Group: "g"})
		if err := table.CheckHeader(h, len(frame)); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v", name, err)
		}
		offer := &kmsg.ApiVersionsResponse{ApiKeys: []kmsg.ApiVersionsResponseApiKey{{ApiKey: h.Key, MaxVersion: 4}}}
		table.keepServedVersions(offer)
		if advertised := len(offer.ApiKeys) > 0; advertised != c.advertised {
			t.Errorf("%s: advertised is %v", name, advertised)
		}
	}
}
