package api

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/kmsgfields"
)

// harmlessAnywhere are the fields that hold no topic, group, transactional id or broker address in any message.
func harmlessAnywhere() []string {
	return []string{
		// Chosen by a member, or by the coordinator from its client id, and only seen inside its group.
		"MemberID", "InstanceID", "ClientID", "ProcessID", "SubtopologyID", "Reason", "Metadata",
		// The address of a group's member as the broker sees it, which is the gateway's.
		"ClientHost",
		// Words of the protocol.
		"ProtocolType", "Protocol", "State", "GroupState", "AssignorName",
		// Facts about the cluster that clients need.
		"ClusterID", "Rack", "RackID", "ReplicaDirectoryID",
		// The tenant's own data.
		"Records", "RecordBatches",
	}
}

// eachText visits the fields of a layout that can hold a name, an id or a host.
func eachText(s *kmsgfields.Struct, prefix string, visit func(prefix, name string)) {
	for _, f := range s.Fields {
		t := f.Type
		for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer || t.Kind() == reflect.Array {
			t = t.Elem()
		}
		if f.Struct != nil {
			eachText(f.Struct, prefix+f.Name+".", visit)
		} else if t.Kind() == reflect.String || t.Kind() == reflect.Uint8 {
			visit(prefix, f.Name)
		}
	}
}

// unreviewed lists the fields of an API that have no role, and the roles that have no field.
func unreviewed(r *row) (problems []string) {
	for side, p := range map[string]places{"request": r.request, "reply": r.reply} {
		onTheWire := map[string]bool{}
		for version := r.min; version <= r.max; version++ {
			n := r.layouts[version]().request
			if side == "reply" {
				n = r.layouts[version]().reply
			}
			eachText(n.Struct, "", func(prefix, name string) {
				if !onTheWire[prefix+name] && p.role(prefix, name) == 0 && !slices.Contains(harmlessAnywhere(), name) {
					problems = append(problems, side+" field "+prefix+name+" is neither handled nor listed as harmless")
				}
				onTheWire[prefix+name] = true
			})
		}
		for path, role := range p {
			if !onTheWire[path] {
				problems = append(problems, side+" has no field "+path)
			}
			if role == byHandler && r.serve == nil {
				problems = append(problems, side+" field "+path+" is left to a handler, and there is none")
			}
		}
	}
	return problems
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
		if r.reach == everyone {
			for _, problem := range unreviewed(r) {
				t.Errorf("%s: %s", name, problem)
			}
		}
	}
}

// Operators see every name, but no client is told an address at which to go around the gateway.
func TestNoOperatorsReplyHoldsANodesAddress(t *testing.T) {
	for _, r := range NewTable().rows {
		if r.reach != operators || r.key == kmsg.DescribeQuorum { // whose handler removes them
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
