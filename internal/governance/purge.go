package governance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/registry"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/store"
	"github.com/topicwarden/topicwarden/naming"
)

// ErrUnconfined says that a namespace sees names which may not be its own.
var ErrUnconfined = errors.New("purge cannot tell which names are its own")

const keptForAlias = "it is an alias's target; remove the alias to have it deleted"

// PurgeOptions say what Purge does. The zero value only lists.
type PurgeOptions struct {
	Delete    bool
	Principal string // whom the rules on deletion see
	Progress  Progress
}

// Purged is the outcome of Purge.
type Purged struct {
	Namespace string `json:"namespace"`
	DryRun    bool   `json:"dry_run"`
	// Refusals are the reasons why nothing may be deleted.
	Refusals []string `json:"refusals"`
	Steps    Steps    `json:"steps"`
}

// purger lists and deletes what one namespace owns.
type purger struct {
	client  *kgo.Client
	config  *snapshot.Snapshot
	ns      *snapshot.Namespace
	options PurgeOptions
	// own has the namespace's patterns without its aliases, so it sees a topic that an alias hides, and nothing outside.
	own      map[naming.Kind]*naming.Mapper
	acls     *store.ACLs      // nil without a store
	registry *registry.Client // nil without one
}

// ownedKind is one kind of thing that a namespace owns.
type ownedKind struct {
	list   func(context.Context) ([]Step, error)
	delete sender
}

// ownedKinds are in the order of their deletion. Groups go first, because the broker refuses to delete one that has
// gained a member. ACLs go last, because they protect the rest.
func (p *purger) ownedKinds() []ownedKind {
	return []ownedKind{{p.listGroups, sendDeleteGroups}, {p.listTopics, sendDelete}, {p.listSubjects, p.deleteSubjects}, {p.listACLs, p.removeACLs}}
}

// Purge lists what a namespace owns, and deletes it if the options say so and nothing is refused. After a failure it
// does not go on to the next kind. An error means that nothing was changed.
func Purge(ctx context.Context, client *kgo.Client, config *snapshot.Snapshot, ns *snapshot.Namespace, options PurgeOptions) (Purged, error) {
	own, err := ownMappers(ns)
	if err != nil {
		return Purged{}, err
	}
	p := &purger{client: client, config: config, ns: ns, options: options, own: own}
	acls, closeStore, err := store.OpenACLs(ctx, ns.Cluster)
	if err != nil {
		return Purged{}, err
	}
	defer closeStore()
	p.acls = acls
	if p.registry, err = registry.NewClient(ns.Cluster.Registry, nil, zerolog.Nop()); err != nil {
		return Purged{}, err
	}
	defer p.registry.Close()

	ownedKinds := p.ownedKinds()
	listed := make([]Steps, len(ownedKinds))
	for i, kind := range ownedKinds {
		if listed[i], err = kind.list(ctx); err != nil {
			return Purged{}, err
		}
	}
	refusals, err := p.refusals(ctx, slices.Concat(listed...))
	if err != nil {
		return Purged{}, err
	}
	purged := Purged{Namespace: ns.Name, DryRun: !options.Delete, Refusals: refusals, Steps: Steps{}}
	run := execution{client: client, progress: options.Progress, total: slices.Concat(listed...).Count(Planned)}
	for i, kind := range ownedKinds {
		if options.Delete && len(refusals) == 0 {
			run.send(ctx, listed[i].planned(Delete), kind.delete)
		}
		if listed[i].Count(Failed) > 0 {
			run.stopped = errors.New("not tried, since an earlier deletion failed")
		}
		purged.Steps = append(purged.Steps, listed[i]...)
	}
	return purged, nil
}

// ownMappers returns mappers that see exactly what a namespace's patterns own.
func ownMappers(ns *snapshot.Namespace) (map[naming.Kind]*naming.Mapper, error) {
	if ns.Scope != snapshot.ScopeUnset {
		return nil, fmt.Errorf("namespace %s has a scope, so %w", ns.Name, ErrUnconfined)
	}
	own := map[naming.Kind]*naming.Mapper{}
	for _, kind := range []naming.Kind{naming.Topic, naming.Group, naming.TransactionalID} {
		pattern := ns.Mapper(kind).Pattern()
		if pattern == (naming.Pattern{}) {
			return nil, fmt.Errorf("namespace %s has no %s pattern, so %w", ns.Name, kind, ErrUnconfined)
		}
		var err error
		if own[kind], err = naming.NewMapper(naming.Spec{Kind: kind, Pattern: pattern}); err != nil {
			return nil, err
		}
	}
	return own, nil
}

// refusals returns every reason why the namespace cannot be purged yet.
func (p *purger) refusals(ctx context.Context, steps Steps) ([]string, error) {
	refusals := []string{}
	if p.ns.Fence != snapshot.FenceAll {
		refusals = append(refusals, fmt.Sprintf("namespace %s needs fence: all, on every replica, so that no client makes anything anew", p.ns.Name))
	}
	ids := clusterIDs{}
	for _, other := range p.config.Namespaces {
		uses := p.usesBy(other, steps)
		if len(uses) == 0 {
			continue
		}
		same, err := ids.same(ctx, p.ns.Cluster, other.Cluster)
		if err != nil {
			return nil, fmt.Errorf("%s, if it is on the same Kafka cluster: %w", uses[0], err)
		}
		if same {
			refusals = append(refusals, uses...)
		}
	}
	for _, step := range steps {
		if step.Status == Refused {
			refusals = append(refusals, fmt.Sprintf("%s %q: %s", step.Resource, step.Logical, step.Reason))
		}
	}
	return refusals, nil
}

// usesBy says how another namespace would reach the purged one's topics and groups, if both are on one Kafka cluster.
func (p *purger) usesBy(other *snapshot.Namespace, steps Steps) (uses []string) {
	if other == p.ns {
		return nil
	}
	for _, kind := range []naming.Kind{naming.Topic, naming.Group} {
		mapper := other.Mapper(kind)
		aliases := mapper.Aliases()
		for _, name := range slices.Sorted(maps.Keys(aliases)) {
			verb := "aliases"
			if _, borrowed := other.Borrows[name]; borrowed && kind == naming.Topic {
				verb = "borrows"
			}
			if _, owned := p.own[kind].Logical(aliases[name].Name); owned {
				uses = append(uses, fmt.Sprintf("namespace %s %s the %s %q as %q", other.Name, verb, kind, aliases[name].Name, name))
			}
		}
		// Loading the config has proven only the namespaces of one entry of clusters to be disjoint.
		if other.Cluster == p.ns.Cluster || other.Scope == snapshot.ScopeCluster {
			continue
		}
		if i := slices.IndexFunc(steps, func(s Step) bool {
			logical, sees := mapper.Logical(s.Physical)
			return sees && s.Resource == kind.String() && s.Status != Kept && !mapper.Aliased(logical)
		}); i >= 0 {
			uses = append(uses, fmt.Sprintf("namespace %s, on cluster %s, has the %s %q too", other.Name, other.Cluster.Name, kind, steps[i].Physical))
		}
	}
	return uses
}

// owned returns a deletion for each of the physical names that the namespace's pattern owns. An alias's target is Kept.
func (p *purger) owned(kind naming.Kind, physical []string) (steps []Step) {
	mapper := p.ns.Mapper(kind)
	for _, name := range physical {
		inner, owned := p.own[kind].Logical(name)
		if !owned {
			continue
		}
		step := deletion(kind.String(), inner, name)
		step.topic.Name = inner
		if logical, seen := mapper.Logical(name); seen {
			step.Logical = logical
			if mapper.Aliased(logical) {
				step.Status, step.Reason = Kept, keptForAlias
			}
		}
		steps = append(steps, step)
	}
	return steps
}

func deletion(resource, logical, physical string) Step {
	return Step{Resource: resource, Logical: logical, Physical: physical, Action: Delete, Status: Planned, Changes: []Change{}, Violations: []Violation{}}
}
