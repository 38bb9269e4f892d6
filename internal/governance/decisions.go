package governance

import (
	"cmp"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
)

// Decisions returns what the audit trail is told of steps: the rules that they broke, and the changes that they made or
// may have made.
func Decisions(who event.Client, steps []Step) (all []event.Decision) {
	for _, step := range steps {
		change := step.decision()
		change.Client = who
		happened := step.Status == Done || step.unanswered
		for _, v := range step.Violations {
			d := change
			d.Kind, d.Outcome, d.Policy, d.Rule, d.Message = event.Violation, event.Refused, v.Policy, v.Rule, v.Message
			if !v.Enforced {
				d.Outcome = event.Audited
			}
			if v.Enforced || happened {
				all = append(all, d)
			}
		}
		if happened {
			all = append(all, change)
		}
	}
	return all
}

// decision describes the step's change under the API that makes it.
func (s Step) decision() event.Decision {
	d := event.Decision{
		Kind: event.TopicChange, Outcome: event.Applied, Resource: cmp.Or(s.Resource, resourceTopic),
		Logical: s.Logical, Physical: s.Physical, Message: "deleted",
	}
	switch {
	case s.Resource == resourceGroup:
		d.Kind, d.API = event.GroupChange, kmsg.DeleteGroups.Name()
	case s.Resource == resourceSubject:
		d.Kind, d.API = event.SchemaChange, "DeleteSubject"
	case s.Resource == resourceACL:
		d = aclDeletion(s.acl)
	case s.Action == Create:
		d.API, d.Message = kmsg.CreateTopics.Name(), "created"
	case s.Action == Configure:
		d.API, d.Message = kmsg.IncrementalAlterConfigs.Name(), "altered"
	case s.Action == Resize:
		d.API, d.Message = kmsg.CreatePartitions.Name(), "grown"
	default:
		d.API = kmsg.DeleteTopics.Name()
	}
	if len(s.Changes) > 0 {
		d.Message += ": " + s.DescribeChanges()
	}
	if s.unanswered {
		d.Message = "perhaps " + d.Message
	}
	return d
}

// DescribeChanges returns the step's changes in one line.
func (s Step) DescribeChanges() string {
	var changes []string
	for _, c := range s.Changes {
		if s.Action == Create {
			changes = append(changes, c.Key+"="+c.To)
		} else {
			changes = append(changes, c.Key+": "+cmp.Or(c.From, "unset")+" -> "+c.To)
		}
	}
	return strings.Join(changes, ", ")
}
