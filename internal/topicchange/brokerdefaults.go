package topicchange

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// allBrokers is the resource name of the settings that the brokers share.
const allBrokers = ""

// topicsPerLookup lets a cluster of any size be read within the look-ups' time limit.
const topicsPerLookup = 500

// brokerUpdates judges one request's changes to brokers' configs, by what becomes of the topics that follow them.
// Only a namespace that maps nothing may make such changes, so logical and physical names are the same.
type brokerUpdates struct {
	review   *Review
	topics   updates                          // the same request's changes to topics
	configs  map[string]cluster.BrokerConfigs // by node id
	governed map[string]policy.Topic          // every topic whose state some rule looks at
	changing map[string]bool                  // the resources whose defaults for topics the request changes
}

func newBrokerUpdates(topics updates) *brokerUpdates {
	return &brokerUpdates{review: topics.review, topics: topics, changing: map[string]bool{}}
}

// judge calls edit on a copy of the resource's dynamic settings, and judges the result. Where the policies only audit,
// nothing is refused.
func (b *brokerUpdates) judge(resource string, edit func(settings map[string]string) *event.Refusal) *event.Refusal {
	config := b.review.ns.config
	if !config.JudgesConfigs {
		return nil
	}
	refusal := b.judgeEdit(resource, edit)
	if !config.EnforcesConfigs {
		return nil
	}
	return refusal
}

// judgeEdit is judge as if every policy were enforced where a look-up fails or an edit is malformed.
func (b *brokerUpdates) judgeEdit(resource string, edit func(map[string]string) *event.Refusal) *event.Refusal {
	if failure := b.readConfigs(); failure != nil {
		return failure
	}
	affected := b.affectedBy(resource)
	if len(affected) == 0 {
		return event.Refuse(kerr.InvalidRequest, fmt.Sprintf("no live broker has the node id %q", resource))
	}
	var changes []defaultsChange
	for _, before := range affected {
		after := before
		settings := editedBy(&after, resource)
		*settings = maps.Clone(*settings)
		if refusal := edit(*settings); refusal != nil {
			return refusal
		}
		maps.DeleteFunc(*settings, func(key, _ string) bool { return !cluster.SetsTopicDefault(key) })
		b.changing[resource] = b.changing[resource] || !maps.Equal(*settings, *editedBy(&before, resource))
		change := newDefaultsChange(before.TopicDefaults(), after.TopicDefaults())
		if len(change.keys) > 0 && !slices.ContainsFunc(changes, change.equal) {
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	if failure := b.readGoverned(); failure != nil {
		return failure
	}
	return b.enforce(resource, b.violations(changes))
}

// readConfigs takes the lock and fills in configs, once.
func (b *brokerUpdates) readConfigs() *event.Refusal {
	if b.configs != nil {
		return nil
	}
	if failure := b.review.lock(); failure != nil {
		return failure
	}
	return b.review.lookup(func(ctx context.Context) (err error) {
		b.configs, err = b.review.ns.cluster.BrokerConfigs(ctx)
		return err
	})
}

// affectedBy returns the settings of each broker that a resource covers. For all brokers it adds one with no settings
// of its own, which is what the next broker to join will be.
func (b *brokerUpdates) affectedBy(resource string) (affected []cluster.BrokerConfigs) {
	for _, node := range slices.Sorted(maps.Keys(b.configs)) {
		if covers(resource, node) {
			affected = append(affected, b.configs[node])
		}
	}
	if resource == allBrokers {
		newcomer := affected[0]
		newcomer.PerBroker = nil
		affected = append(affected, newcomer)
	}
	return affected
}

func covers(resource, node string) bool { return resource == allBrokers || resource == node }

// editedBy returns the settings that a change to the resource edits.
func editedBy(l *cluster.BrokerConfigs, resource string) *map[string]string {
	if resource == allBrokers {
		return &l.ClusterWide
	}
	return &l.PerBroker
}

// readGoverned fills in governed, once.
func (b *brokerUpdates) readGoverned() *event.Refusal {
	if b.governed != nil {
		return nil
	}
	r := b.review
	recent := r.ns.ledger.recent()
	counts, failure := r.listTopics()
	if failure != nil {
		return failure
	}
	ungoverned := func(name string) bool { return !r.judge.Governs(name) }
	states := map[string]policy.Topic{}
	for names := range slices.Chunk(slices.DeleteFunc(slices.Collect(maps.Keys(counts)), ungoverned), topicsPerLookup) {
		read, failure := r.readStates(names)
		if failure != nil {
			return failure
		}
		maps.Copy(states, read)
	}
	recent.correctStates(states)
	b.governed = states
	return nil
}

// violations returns the rules that the changes would break, in the order of the topics' names.
func (b *brokerUpdates) violations(changes []defaultsChange) (all policy.Verdict) {
	for _, name := range slices.Sorted(maps.Keys(b.governed)) {
		// The broker may carry out either part of a request without the other, so a topic is judged as it is now
		// and as the request would leave it.
		possible := []policy.Topic{b.governed[name]}
		if own, altered := b.topics.allowed[name]; altered {
			possible = append(possible, own.after)
		}
		for _, state := range possible {
			state.Name = name
			for _, c := range changes {
				if c.affects(state) {
					all = append(all, b.review.judge.Change(c.withDefaults(state, c.before), c.withDefaults(state, c.after), b.review.principal)...)
				}
			}
		}
	}
	return all
}

// enforce reports each broken rule once, under its first topic, since one change can affect every topic of a cluster.
// It returns the refusal for the first rule that is enforced.
func (b *brokerUpdates) enforce(resource string, violations policy.Verdict) (refusal *event.Refusal) {
	refused := violations.Refusal() != nil
	for len(violations) > 0 {
		first, topics := violations[0], map[string]bool{}
		violations = slices.DeleteFunc(violations, func(v policy.Violation) bool {
			same := v.Policy == first.Policy && v.Rule == first.Rule
			if same {
				topics[v.Name] = true
			}
			return same
		})
		if refused && first.Audit {
			continue
		}
		first.Message = fmt.Sprintf("this change to %s would break a rule on %d of the topics that follow its defaults; the first: %s",
			brokerName(resource), len(topics), first.Message)
		broken := b.review.exchange.Enforce(policy.Verdict{first}, Topic{Logical: first.Name, Physical: first.Name}, kerr.PolicyViolation)
		refusal = cmp.Or(refusal, broken)
	}
	return refusal
}

func brokerName(resource string) string {
	if resource == allBrokers {
		return "the shared broker config"
	}
	return "broker " + resource
}

// record reports a change that the controller has accepted. It holds back the reply, and the namespace's next change,
// until the brokers show it, since that next change is judged on what they say.
func (b *brokerUpdates) record(resource, what string) {
	r := b.review
	r.reportChange(Topic{}, fmt.Sprintf("defaults for topics in %s %s", brokerName(resource), what))
	if !b.changing[resource] {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), cluster.LookupTimeout) // the client may hang up first
	defer cancel()
	r.ns.cluster.AwaitBrokerConfigs(ctx, func(node string, now cluster.BrokerConfigs) bool {
		before, known := b.configs[node]
		return known && covers(resource, node) && maps.Equal(*editedBy(&now, resource), *editedBy(&before, resource))
	})
}
