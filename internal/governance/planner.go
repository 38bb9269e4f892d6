package governance

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// planner turns the difference between a topology and a cluster into steps. Those to be carried out are Planned.
type planner struct {
	ns      *snapshot.Namespace
	options ApplyOptions

	visibleTopics []Topic
	undeclared    []Topic                 // those that are held against their plans
	states        map[string]policy.Topic // by physical name
	defaults      cluster.Defaults        // read only if a topic is missing
	used          policy.Usage            // grows with each step planned

	steps []Step
}

// logicalName returns the name that a client uses for a declared topic. Under mode: require that includes the
// pattern's prefix and suffix.
func (p *planner) logicalName(declared string) string {
	topics := p.ns.Topics
	if withPattern := topics.Pattern().Prefix + declared + topics.Pattern().Suffix; topics.Judged(withPattern) == declared && !topics.Aliased(declared) {
		return withPattern
	}
	return declared
}

// planDeclared plans the steps for one declared topic.
func (p *planner) planDeclared(name string) {
	step := Step{Logical: p.logicalName(name), Action: Create, Changes: []Change{}, Violations: []Violation{}}
	var err error
	step.Physical, err = p.ns.Topics.Physical(step.Logical)
	if err != nil {
		p.refuse(step, err.Error())
		return
	}
	wanted := p.ns.Judge.Plan(name).Wanted
	switch current, exists := p.states[step.Physical]; {
	case p.ns.Topics.ReadOnly(step.Logical):
		if !exists {
			p.add(step, readOnlyVerdict(step.Logical))
		}
	case exists:
		current.Name = name
		p.planAlteration(step, current, wanted)
	default:
		p.planCreation(step, wanted)
	}
}

// planCreation plans the step that creates a missing topic.
func (p *planner) planCreation(step Step, wanted policy.Topic) {
	wanted.Defaults, wanted.ZeroIsUnlimited = p.defaults.Configs, p.defaults.ZeroIsUnlimited
	outcome := p.ns.Judge.Create(policy.Creation{
		Topic: wanted, DefaultPartitions: p.defaults.Partitions, DefaultReplicationFactor: p.defaults.ReplicationFactor,
		Principal: p.options.Principal,
	})
	adding := policy.Usage{Topics: 1, Partitions: int(outcome.Topic.Partitions)}
	if adding.Partitions == -1 {
		adding.Partitions = int(p.defaults.Partitions)
	}
	step.topic, step.Changes, step.metadataRecords = outcome.Topic, valuesOf(outcome.Topic), adding.Partitions
	p.add(step, p.applyQuotas(outcome.Verdict, wanted.Name, adding))
}

// planAlteration plans the steps for an existing topic. Its safe changes are judged together, as the state that they
// lead to. Keys that the topology does not mention stay as they are.
func (p *planner) planAlteration(step Step, current, wanted policy.Topic) {
	after := current
	after.Configs = maps.Clone(current.Configs)
	var configs []Change
	for _, key := range slices.Sorted(maps.Keys(wanted.Configs)) {
		from, set := current.Configs[key]
		if !set {
			from = current.Defaults[key]
		}
		switch change := (Change{key, rule.Normal(key, from), wanted.Configs[key]}); {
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

	verdict := p.applyQuotas(p.ns.Judge.Change(current, after, p.options.Principal), current.Name, policy.Usage{Partitions: growth})
	if len(configs) > 0 {
		p.add(step.with(Configure, configs...), verdict)
	}
	if growth > 0 {
		resize.topic, resize.metadataRecords = after, growth
		p.add(resize, verdict)
	}
}

// planDeletions plans to delete the topics that are under a topology's prefixes but are not declared. An alias is
// kept, because it may point outside the namespace.
func (p *planner) planDeletions() {
	frameworkTopics := allFrameworkTopics()
	for _, t := range p.visibleTopics {
		if !p.ns.Judge.Stray(t.judgedName) || p.ns.Topics.Aliased(t.Logical) {
			continue
		}
		step := Step{Logical: t.Logical, Physical: t.Physical, Action: Delete, Changes: []Change{}, Violations: []Violation{}}
		switch {
		case glob.Any(frameworkTopics, t.judgedName):
			p.keep(step, "it is not declared, but looks like a framework's own topic, which apply never deletes")
		case p.options.AllowDelete:
			state := p.states[t.Physical] // read only if a rule needs it
			state.Name = t.judgedName
			p.add(step, p.ns.Judge.DeleteAs(state, p.options.Principal))
		default:
			p.keep(step, "it is not declared; --allow-delete deletes it")
		}
	}
}

// allFrameworkTopics returns the globs of every framework that is known, whether the config names it or not.
func allFrameworkTopics() (all []glob.Glob) {
	for _, name := range rule.Frameworks() {
		globs, _ := rule.Framework(name) // it fails only for a name that is not one of these
		all = append(all, globs...)
	}
	return all
}

// applyQuotas adds the quotas' violations to a verdict. If nothing is refused, it also counts adding as used.
func (p *planner) applyQuotas(verdict policy.Verdict, name string, adding policy.Usage) policy.Verdict {
	verdict = append(verdict, p.ns.Judge.Quota(name, p.used, adding)...)
	if verdict.Refusal() == nil {
		p.used.Topics += adding.Topics
		p.used.Partitions += adding.Partitions
	}
	return verdict
}

// add appends a step, which is Planned unless the verdict refuses it.
func (p *planner) add(step Step, verdict policy.Verdict) {
	p.steps = append(p.steps, step.judged(verdict))
}

// judged returns the step as Planned, or as Refused if the verdict refuses it.
func (s Step) judged(verdict policy.Verdict) Step {
	s.Status, s.Violations = Planned, violations(verdict)
	if refusal := verdict.Refusal(); refusal != nil {
		s.Status, s.Reason = Refused, refusal.Message
	}
	return s
}

// refuse appends a step that is refused for a reason other than a rule.
func (p *planner) refuse(step Step, reason string) {
	step.Status, step.Reason = Refused, reason
	p.steps = append(p.steps, step)
}

// keep appends a deletion that is not to be carried out.
func (p *planner) keep(step Step, reason string) {
	step.Status, step.Reason = Kept, reason
	p.steps = append(p.steps, step)
}

// with returns a copy of the step with another action and changes.
func (s Step) with(action Action, changes ...Change) Step {
	s.Action, s.Changes = action, changes
	return s
}

func countChange[N int16 | int32](key string, from, to N) Change {
	return Change{key, strconv.Itoa(int(from)), strconv.Itoa(int(to))}
}

// losesData reports whether a change lets the broker discard records that it would have kept. It is true where the
// present value is not known.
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
