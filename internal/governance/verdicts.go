package governance

import (
	"maps"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// Verdict is the answer to one thing that a client can do with a name.
type Verdict struct {
	Action     string      `json:"action"`
	Allowed    bool        `json:"allowed"`
	Violations []Violation `json:"violations"`
	// PermittedBy are the grants and ACLs that give the principal this permission.
	PermittedBy []string `json:"permitted_by,omitempty"`
	// Requires says what rules ask of a producer or a consumer, beyond what the question said of it.
	Requires []string `json:"requires,omitempty"`
}

// Conditions says, in a line for each, what an allowed operation rests on.
func (v Verdict) Conditions() (lines []string) {
	for _, source := range v.PermittedBy {
		lines = append(lines, "permitted by "+source)
	}
	return append(lines, v.Requires...)
}

// judgeOperation answers one operation on a legal name, with the reasons in the order in which a client meets them.
func judgeOperation(s *snapshot.Snapshot, ns *snapshot.Namespace, q Question, operation string) Verdict {
	denial, permittedBy := judgePermission(ns, q, operation)
	var broken policy.Verdict
	var requires []string
	switch judged := ns.Mapper(q.Kind).Judged(q.Name); q.Kind {
	case naming.Group:
		broken = ns.Judge.Group(judged)
	case naming.TransactionalID:
		broken = ns.Judge.TransactionalID(judged)
	default:
		broken, requires = judgeTopic(ns, q, operation)
	}
	all := slices.Concat(judgeEntry(s, ns, q), denial, judgeClient(ns, q.Client, operation), judgeFence(s, ns, q, operation), broken)
	return Verdict{operation, all.Refusal() == nil, violations(all), permittedBy, requires}
}

// changesTopic reports whether an operation on a topic does more than look at it.
func changesTopic(operation string) bool {
	return !slices.Contains([]string{"read", "describe", "describe_configs"}, operation)
}

// judgeTopic returns the rules that an operation on a topic breaks, and what they require beyond what the question
// says.
func judgeTopic(ns *snapshot.Namespace, q Question, operation string) (verdict policy.Verdict, requires []string) {
	judge, name, borrow := ns.Judge, ns.Topics.Judged(q.Name), ns.Borrows[q.Name]
	switch {
	case operation == "read":
		return judgeRead(ns, q.Name, q.Isolation)
	case !changesTopic(operation):
		return nil, nil
	case operation == "write" && borrow.Writable:
		verdict, requires = judgeWrite(ns, q.Name, q.Producer)
		owners, ownerRequires := judgeWrite(borrow.Owner, borrow.Topic, q.Producer)
		return append(verdict, owners...), slices.Compact(append(requires, ownerRequires...))
	case borrow.Owner != nil:
		return refusal(event.RuleReadOnly, "topic %q is borrowed from %s, which does not allow this", q.Name, borrow.From), nil
	case ns.Topics.ReadOnly(q.Name):
		return readOnlyVerdict(q.Name), nil
	}
	switch operation {
	case "write":
		return judgeWrite(ns, q.Name, q.Producer)
	case "create":
		return judge.Create(policy.Creation{Topic: q.topic(name), Principal: q.login()}).Verdict, nil
	case autoCreate:
		return append(judge.AutoCreate(name), defaultCreation(judge, name, q.login()).Verdict...), nil
	case "delete":
		state := policy.Topic{Name: name}
		if q.Operation != "" { // otherwise the counts and configs are those of the creation
			state = q.topic(name)
		}
		return judge.DeleteAs(state, q.login()), nil
	default:
		return judgeChange(judge, name, q, operation), nil
	}
}

// topic is the question's topic, under the name that rules see.
func (q Question) topic(judged string) policy.Topic {
	return policy.Topic{Name: judged, Partitions: orDefault(q.Partitions), ReplicationFactor: orDefault(q.ReplicationFactor), Configs: q.Configs}
}

// defaultCreation is the creation of a topic that asks for nothing.
func defaultCreation(judge *policy.Judge, name, principal string) policy.Outcome {
	return judge.Create(policy.Creation{Topic: policy.Topic{Name: name, Partitions: -1, ReplicationFactor: -1}, Principal: principal})
}

// judgeChange judges more partitions, or new configs, for a topic that is as its plan would create it.
func judgeChange(judge *policy.Judge, name string, q Question, operation string) policy.Verdict {
	before := defaultCreation(judge, name, q.login()).Topic
	after := before
	if q.Operation == "" { // the counts and configs are those of the creation
		return nil
	}
	if operation == "alter" && q.Partitions > 0 {
		before.Partitions, after.Partitions = min(max(before.Partitions, 1), q.Partitions-1), q.Partitions
	}
	if operation == "alter_configs" {
		after.Configs = map[string]string{}
		maps.Copy(after.Configs, before.Configs)
		maps.Copy(after.Configs, q.Configs)
	}
	return judge.Change(before, after, q.login())
}

// judgeFence refuses what a fence makes clients wait for.
func judgeFence(s *snapshot.Snapshot, ns *snapshot.Namespace, q Question, operation string) policy.Verdict {
	physical, _ := ns.Mapper(q.Kind).Physical(q.Name) // the name is legal
	fence, stoppedBy := s.FenceOn(ns, q.Kind, physical), snapshot.FenceAll
	if owner := ns.Borrows[q.Name].Owner; owner != nil && q.Kind == naming.Topic {
		fence = max(fence, owner.Fence)
	}
	if q.Kind == naming.Topic && changesTopic(operation) {
		stoppedBy = snapshot.FenceWrites
	}
	if fence < stoppedBy || strings.HasPrefix(operation, "describe") {
		return nil
	}
	return refusal(event.RuleFence, "%s is behind the fence %q, so clients wait until that is lifted", q.Subject(), fence)
}

// readOnlyVerdict is the refusal of any change to a read-only alias.
func readOnlyVerdict(logical string) policy.Verdict {
	return refusal(event.RuleReadOnly, "topic %q is a read-only alias", logical)
}
