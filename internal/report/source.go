package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/store"
)

const (
	adminTimeout = 30 * time.Second
	// staleAfter is how long a store goes unwritten at most while a gateway runs, since each samples every new day.
	staleAfter = 26 * time.Hour
)

// Origin is where a command has read activity.
type Origin string

// The origins.
const (
	Store     Origin = "store"
	AdminPort Origin = "admin port"
	Nowhere   Origin = "nowhere" // the config keeps none
)

// Source says where one cluster's activity has come from, and how old it is.
type Source struct {
	Cluster string `json:"cluster"`
	From    Origin `json:"from"`
	// AllReplicas is false if only the replica that answered is counted.
	AllReplicas bool `json:"all_replicas"`
	// AsOf is when the store was last written, or when the admin port knew all this.
	AsOf time.Time `json:"as_of,omitzero"`
	// StoreError says why a store was not read.
	StoreError string `json:"store_error,omitempty"`
}

// MayLackUse reports whether a topic can be in use although the source does not show it: no gateway has recorded
// anything for long, the other replicas were not heard, or an idle reader is not yet due to be written again.
func (s Source) MayLackUse(t Topic) bool {
	mayBeIdle := func(u User) bool { return time.Since(u.Last) < activity.LastSeenEvery+time.Minute }
	return time.Since(s.AsOf) > staleAfter || s.StoreError != "" && !s.AllReplicas || s.AllReplicas && slices.ContainsFunc(t.Readers, mayBeIdle)
}

// Activity is what a command has read.
type Activity struct {
	Sources []Source
	// Summaries are by namespace. Former has those that a store remembers and the config no longer has.
	Summaries, Former map[string]activity.Summary
}

// SourceOf returns the source of a namespace that was asked for.
func (a *Activity) SourceOf(ns *snapshot.Namespace) Source {
	return a.Sources[slices.IndexFunc(a.Sources, func(s Source) bool { return s.Cluster == ns.Cluster.Name })]
}

// ReadActivity reads some namespaces' activity from their clusters' stores, or else from the config's admin port. It
// creates no topic.
func ReadActivity(ctx context.Context, config *snapshot.Snapshot, namespaces []*snapshot.Namespace) (*Activity, error) {
	a := &Activity{Sources: []Source{}, Summaries: map[string]activity.Summary{}, Former: map[string]activity.Summary{}}
	for _, c := range config.Clusters {
		members := c.Members(namespaces)
		if len(members) == 0 {
			continue
		}
		source, err := a.readCluster(ctx, config, c, members)
		if err != nil {
			return nil, fmt.Errorf("reading the activity of cluster %s: %w", c.Name, err)
		}
		source.Cluster = c.Name
		a.Sources = append(a.Sources, source)
	}
	return a, nil
}

func (a *Activity) readCluster(ctx context.Context, config *snapshot.Snapshot, c *snapshot.Cluster, members []*snapshot.Namespace) (Source, error) {
	if c.Store == "" && !config.Admin.Activity {
		return Source{From: Nowhere}, nil
	} else if c.Store == "" {
		return a.readAdminPort(ctx, config.Admin, members)
	}
	source, storeErr := a.readStore(ctx, config, c, members)
	if storeErr == nil || config.Admin.Address == "" {
		return source, storeErr
	}
	source, err := a.readAdminPort(ctx, config.Admin, members)
	if err != nil {
		return source, errors.Join(storeErr, err)
	}
	source.StoreError = storeErr.Error()
	return source, nil
}

func (a *Activity) readStore(ctx context.Context, config *snapshot.Snapshot, c *snapshot.Cluster, members []*snapshot.Namespace) (Source, error) {
	stored, err := store.ReadActivity(ctx, c)
	if err != nil {
		return Source{}, err
	}
	for _, ns := range members {
		a.Summaries[ns.Name] = stored.Of(ns.Name)
	}
	for _, name := range stored.Namespaces() {
		if config.Namespace(name) == nil {
			a.Former[name] = stored.Of(name)
		}
	}
	return Source{From: Store, AllReplicas: true, AsOf: stored.LastWritten()}, nil
}

func (a *Activity) readAdminPort(ctx context.Context, admin snapshot.Admin, members []*snapshot.Namespace) (Source, error) {
	transport := new(http.Transport) // a bare one, so that the token goes to no proxy and follows no redirect
	defer transport.CloseIdleConnections()
	source := Source{From: AdminPort, AllReplicas: true, AsOf: time.Now().UTC().Truncate(time.Second)}
	for _, ns := range members {
		summary, err := askAdminPort(ctx, transport, admin, ns.Name)
		if err != nil {
			return source, fmt.Errorf("the admin port at %s: %w", admin.Address, err)
		}
		a.Summaries[ns.Name] = summary
		if summary.AsOf.IsZero() {
			source.AllReplicas = false
		} else if summary.AsOf.Before(source.AsOf) {
			source.AsOf = summary.AsOf
		}
	}
	return source, nil
}

func askAdminPort(ctx context.Context, transport *http.Transport, admin snapshot.Admin, namespace string) (summary activity.Summary, err error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+admin.Address+"/api/v1/namespaces/"+url.PathEscape(namespace)+"/activity", nil)
	if err != nil {
		return summary, err
	}
	if admin.Token != "" {
		request.SetBasicAuth("", string(admin.Token))
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return summary, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(reply.Body, 1024)) // it only explains the status
		return summary, fmt.Errorf("it answers %s: %s", reply.Status, strings.TrimSpace(string(reason)))
	}
	err = json.NewDecoder(reply.Body).Decode(&summary)
	return summary, err
}
