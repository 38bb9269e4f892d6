package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// ProbeName is a made-up name for testing the login's rights. A listing silently leaves out what the login may not
// describe. A topic that is asked for by name is denied whether it exists or not, so asking for this one in a namespace
// tells whether a listing of that namespace is complete.
const ProbeName = "topicwarden-probe"

// UndescribableNamespaces returns the namespaces in which the login may not describe every topic, each with an error that names the
// missing ACL.
func UndescribableNamespaces(ctx context.Context, client *kgo.Client, namespaces ...*snapshot.Namespace) (map[*snapshot.Namespace]error, error) {
	return newRouter(client).undescribable(ctx, namespaces)
}

func (r *router) undescribable(ctx context.Context, namespaces []*snapshot.Namespace) (map[*snapshot.Namespace]error, error) {
	asked := map[string]bool{}
	for _, ns := range namespaces {
		for name := range Probes(ns.Topics) {
			asked[name] = true
		}
	}
	hidden := map[*snapshot.Namespace]error{}
	if len(asked) == 0 {
		return hidden, nil
	}
	metadata, err := r.metadata(ctx, metadataTopics(slices.Collect(maps.Keys(asked))))
	if err != nil {
		return nil, err
	}
	denied := map[string]bool{}
	for _, t := range metadata.Topics {
		if t.Topic != nil && t.ErrorCode == kerr.TopicAuthorizationFailed.Code {
			denied[*t.Topic] = true
		}
	}
	for _, ns := range namespaces {
		var lacking []string
		for name, standsFor := range Probes(ns.Topics) {
			if denied[name] {
				lacking = append(lacking, standsFor)
			}
		}
		if len(lacking) > 0 {
			hidden[ns] = fmt.Errorf("namespace %s: the cluster's login needs Describe on the topics %q", ns.Name, slices.Sorted(slices.Values(lacking)))
		}
	}
	return hidden, nil
}

// RequireVisible fails unless a listing shows every topic of these namespaces.
func RequireVisible(ctx context.Context, client *kgo.Client, namespaces ...*snapshot.Namespace) error {
	return newRouter(client).requireVisible(ctx, namespaces...)
}

func (r *router) requireVisible(ctx context.Context, namespaces ...*snapshot.Namespace) error {
	hidden, err := r.undescribable(ctx, namespaces)
	for _, ns := range namespaces {
		err = errors.Join(err, hidden[ns])
	}
	return err
}

// Probes returns the physical names to ask for, to learn whether the login has a right on all that a mapper sees. Each
// comes with the names that it stands for.
func Probes(m *naming.Mapper) map[string]string {
	p := m.Pattern()
	names := map[string]string{p.Prefix + ProbeName + p.Suffix: p.Prefix + "*" + p.Suffix}
	for _, alias := range m.Aliases() {
		names[alias.Name] = alias.Name
	}
	return names
}
