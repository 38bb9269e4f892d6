package governance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// ErrNoTopology says that there is nothing to apply. It is an error because that is more likely a mistake than
// intended. A project with an empty list of topics is not this case: it gives its topics up.
var ErrNoTopology = errors.New("no topology declares a topic")

// ApplyOptions say how far Apply may go. The zero value creates topics and makes the changes that lose no data.
type ApplyOptions struct {
	DryRun        bool // the brokers only validate
	AllowDelete   bool
	AllowDataLoss bool
	PlansToo      bool   // also mend undeclared topics' configs
	Principal     string // whom the rules see
	Progress      Progress
}

// Action is what a Step does to its topic.
type Action string

// The actions, in the order in which they are carried out.
const (
	Create    Action = "create"
	Configure Action = "configure"
	Resize    Action = "resize"
	Delete    Action = "delete"
)

// Status is what became of a Step.
type Status string

// The statuses. After Refused and Failed, a declared topic still differs from its declaration.
const (
	Done    Status = "done"
	Planned Status = "planned" // a dry run would do it
	Kept    Status = "kept"    // an undeclared topic stays, since deleting it was not allowed or is not safe
	Refused Status = "refused" // by a rule, or because it is unsafe
	Failed  Status = "failed"  // at the broker
)

// Step is one thing that Apply or Purge did, would do or would not do.
type Step struct {
	// Resource is topic, group, subject or acl. Apply, which has only topics, leaves it empty.
	Resource string   `json:"resource,omitempty"`
	Logical  string   `json:"logical"`
	Physical string   `json:"physical"`
	Action   Action   `json:"action"`
	Changes  []Change `json:"changes"`
	Status   Status   `json:"status"`
	Reason   string   `json:"reason,omitempty"`
	// Violations holds audited ones too, which refuse nothing.
	Violations []Violation `json:"violations"`

	topic           policy.Topic // Create: what to ask for. Resize: the new count
	metadataRecords int          // about how many records the controller writes for it
	acl             access.ACL
	unanswered      bool // it has Failed, but may have been carried out
}

// Change is one config or count that a Step sets.
type Change struct {
	Key  string `json:"key"`
	From string `json:"from,omitempty"` // the value that was in effect, set on the topic or not
	To   string `json:"to"`
}

// Applied is the outcome of Apply.
type Applied struct {
	Namespace string `json:"namespace"`
	DryRun    bool   `json:"dry_run"`
	Declared  int    `json:"declared"`
	Unchanged int    `json:"unchanged"` // declared topics that needed no step
	// Undeclared counts the other topics that were held against their plans.
	Undeclared int   `json:"undeclared,omitempty"`
	Steps      Steps `json:"steps"`
}

// Steps are in the order in which they were planned.
type Steps []Step

// planned returns the steps of one action that are to be carried out.
func (s Steps) planned(action Action) (planned []*Step) {
	for i := range s {
		if s[i].Status == Planned && s[i].Action == action {
			planned = append(planned, &s[i])
		}
	}
	return planned
}

// Count is the number of steps that ended in a status.
func (s Steps) Count(status Status) (n int) {
	for _, step := range s {
		if step.Status == status {
			n++
		}
	}
	return n
}

// Apply makes the topics that a namespace's topologies declare match their declarations, as far as the namespace's
// rules and the options allow. An error means that nothing was changed; what fails later is in the steps.
func Apply(ctx context.Context, client *kgo.Client, ns *snapshot.Namespace, options ApplyOptions) (Applied, error) {
	declared := ns.Judge.Declared()
	if len(declared) == 0 && !ns.ListsTopics && !options.PlansToo {
		return Applied{}, fmt.Errorf("%w in namespace %s", ErrNoTopology, ns.Name)
	}
	p := planner{ns: ns, options: options, steps: []Step{}}
	if err := p.readCluster(ctx, client, declared); err != nil {
		return Applied{}, err
	}
	applied := Applied{Namespace: ns.Name, DryRun: options.DryRun, Declared: len(declared), Undeclared: len(p.undeclared)}
	for _, name := range declared {
		before := len(p.steps)
		p.planDeclared(name)
		if len(p.steps) == before {
			applied.Unchanged++
		}
	}
	p.planDeletions()
	p.planDrift()
	execute(ctx, client, p.steps, options)
	applied.Steps = p.steps
	return applied, nil
}

// readCluster reads what planning needs: the existing topics, the state of the declared ones and, if any is missing,
// the broker's defaults.
func (p *planner) readCluster(ctx context.Context, client *kgo.Client, declared []string) error {
	if p.ns.Judge.HasQuota() || p.options.PlansToo {
		if err := cluster.RequireVisible(ctx, client, p.ns); err != nil {
			return err
		}
	}
	existing, err := cluster.CountPartitions(ctx, client)
	if err != nil {
		return err
	}
	p.visibleTopics, p.used = visible(p.ns, slices.Collect(maps.Keys(existing))), cluster.UsageOf(p.ns, existing)

	// Declared topics are asked for by name: a listing leaves out what the login may not describe.
	var wanted []string
	for _, name := range declared {
		if physical, err := p.ns.Topics.Physical(p.logicalName(name)); err == nil {
			wanted = append(wanted, physical)
		}
	}
	var undeclared []string
	for _, t := range p.visibleTopics {
		if needed, _ := p.ns.Judge.DeleteNeedsState(t.judgedName); needed && p.options.AllowDelete && p.ns.Judge.Stray(t.judgedName) {
			undeclared = append(undeclared, t.Physical)
		}
	}
	if p.options.PlansToo {
		p.undeclared = p.undeclaredWithPlan(declared)
	}
	for _, t := range p.undeclared {
		undeclared = append(undeclared, t.Physical)
	}
	p.states, err = readTopics(ctx, client, slices.Concat(wanted, undeclared), p.options.Progress)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(wanted, func(physical string) bool { return p.states[physical].Partitions == 0 }) {
		p.defaults, err = cluster.ReadDefaults(ctx, client, p.ns.Topics.Pattern())
	}
	return err
}
