package governance

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// planner turns the difference between a topology and a cluster into steps. Those to be carried out are Planned.
type planner struct {
	ns      *snapshot.Namespace
	options ApplyOptions

	seen     []Topic
	states   map[string]policy.Topic // by physical name
	defaults cluster.Defaults        // read only if a topic is missing
	used     policy.Usage            // grows with each step planned

	steps []Step
}

// logical is what a client says for a declared name. Under mode: require that has the pattern in it.
func (p *planner) logical(declared string) string {
	topics := p.ns.Topics
	if spoken := topics.Pattern().Prefix + declared + topics.Pattern().Suffix; topics.Judged(spoken) == declared && !topics.Aliased(declared) {
		return spoken
	}
	return declared
}

// declare plans the steps for one declared topic.
func (p *planner) declare(name string) {
	step := Step{Logical: p.logical(name), Action: Create, Changes: []Change{}, Violations: []Violation{}}
	var err error
	if step.Physical, err = p.ns.Topics.Physical(step.Logical); err != nil {
		p.refuse(step, err.Error())
		return
	}
	wanted := p.ns.Judge.Plan(name).Wanted
	switch current, exists := p.states[step.Physical]; {
	case p.ns.Topics.ReadOnly(step.Logical):
		if !exists {
			p.add(step, readOnly(step.Logical))
		}
	case exists:
		current.Name = name
		p.alter(step, current, wanted)
	default:
		p.create(step, wanted)
	}
}

func (p *planner) create(step Step, wanted policy.Topic) {
	wanted.Defaults = p.defaults.Configs
	outcome := p.ns.Judge.Create(policy.Creation{
		Topic: wanted, DefaultPartitions: p.defaults.Partitions, DefaultReplicationFactor: p.defaults.ReplicationFactor,
	})
	adding := policy.Usage{Topics: 1, Partitions: int(outcome.Topic.Partitions)}
	if adding.Partitions == -1 {
		adding.Partitions = int(p.defaults.Partitions)
	}
	step.topic, step.Changes, step.weight = outcome.Topic, valuesOf(outcome.Topic), adding.Partitions
	p.add(step, p.charge(outcome.Verdict, wanted.Name, adding))
}

// alter judges a topic's safe changes together, as the state that they lead to. Keys that the topology does not
// mention stay as they are.
func (p *planner) alter(step Step, current, wanted policy.Topic) {
	after := current
	after.Configs = maps.Clone(current.Configs)
	var configs []Change
	for _, key := range slices.Sorted(maps.Keys(wanted.Configs)) {
		from, set := current.Configs[key]
		if !set {
			from = current.Defaults[key]
		}
		switch change := (Change{key, from, wanted.Configs[key]}); {
		case set && rule.SameValue(key, from, change.To):
		case losesData(change) && !p.options.AllowDataLoss:
			p.refuse(step.with(Configure, change), "it can discard records; pass --allow-data-loss")
		default: // a value that is only the broker's default is set too, or it would follow that default
			after.Configs[key], configs = change.To, append(configs, change)
		}
	}

	if wanted.ReplicationFactor > 0 && wanted.ReplicationFactor != current.ReplicationFactor {
		p.refuse(step.with(Resize, countChange(rule.ReplicationFactorKey, current.ReplicationFactor, wanted.ReplicationFactor)),
			"it moves data between brokers; use Kafka's partition reassignment tool")
	}
	resize := step.with(Resize, countChange(rule.PartitionsKey, current.Partitions, wanted.Partitions))
	if wanted.Partitions > 0 && wanted.Partitions < current.Partitions {
		p.refuse(resize, "partitions cannot be lowered; declare the present number")
	}
	after.Partitions = max(current.Partitions, wanted.Partitions)
	growth := int(after.Partitions - current.Partitions)

	verdict := p.charge(p.ns.Judge.Change(current, after, ""), current.Name, policy.Usage{Partitions: growth})
	if len(configs) > 0 {
		p.add(step.with(Configure, configs...), verdict)
	}
	if growth > 0 {
		resize.topic, resize.weight = after, growth
		p.add(resize, verdict)
	}
}

// prune plans to delete what a topology answers for but no longer declares. An alias leads outside, and stays.
func (p *planner) prune() {
	for _, t := range p.seen {
		if !p.ns.Judge.Stray(t.judged) || p.ns.Topics.Aliased(t.Logical) {
			continue
		}
		step := Step{Logical: t.Logical, Physical: t.Physical, Action: Delete, Changes: []Change{}, Violations: []Violation{}}
		if p.options.AllowDelete {
			p.add(step, p.ns.Judge.Delete(t.judged))
			continue
		}
		step.Status, step.Reason = Kept, "it is not declared; --allow-delete deletes it"
		p.steps = append(p.steps, step)
	}
}

// charge adds the quotas' verdict to another, and counts what is added if both pass.
func (p *planner) charge(verdict policy.Verdict, name string, adding policy.Usage) policy.Verdict {
	verdict = append(verdict, p.ns.Judge.Quota(name, p.used, adding)...)
	if verdict.Refusal() == nil {
		p.used.Topics += adding.Topics
		p.used.Partitions += adding.Partitions
	}
	return verdict
}

func (p *planner) add(step Step, verdict policy.Verdict) {
	step.Status, step.Violations = Planned, violations(verdict)
	if refusal := verdict.Refusal(); refusal != nil {
		step.Status, step.Reason = Refused, refusal.Message
	}
	p.steps = append(p.steps, step)
}

func (p *planner) refuse(step Step, reason string) {
	step.Status, step.Reason = Refused, reason
	p.steps = append(p.steps, step)
}

func (s Step) with(action Action, changes ...Change) Step {
	s.Action, s.Changes = action, changes
	return s
}

func countChange[N int16 | int32](key string, from, to N) Change {
	return Change{key, strconv.Itoa(int(from)), strconv.Itoa(int(to))}
}

// losesData reports whether a change lets the broker discard records that it would have kept. Where the present
// value is not known, it does.
func losesData(c Change) bool {
	switch c.Key {
	case "retention.ms", "retention.bytes", "delete.retention.ms", "min.compaction.lag.ms":
		from, fromKnown := rule.Amount(c.Key, c.From)
		to, toKnown := rule.Amount(c.Key, c.To)
		return !fromKnown || (toKnown && to < from)
	case "cleanup.policy": // "delete" starts to expire records, and "compact" to drop a key's older ones
		return !rule.SameValue(c.Key, c.From, c.From+","+c.To)
	case "remote.storage.enable":
		return strings.EqualFold(c.From, "true") && !rule.SameValue(c.Key, c.From, c.To)
	}
	return false
}
