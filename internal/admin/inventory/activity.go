package inventory

import (
	"context"
	"errors"
	"time"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// activityAge is less than minAge, since activity is in memory and costs the brokers nothing.
const activityAge = time.Second

func cachedActivity(g event.Gateway, ns *snapshot.Namespace) *cached[activity.Summary] {
	c := newCached(func(ctx context.Context) (activity.Summary, error) {
		ctx, cancel := context.WithTimeout(ctx, maxWait/2)
		defer cancel()
		summary, err := g.Activity(ctx, ns.Name)
		if errors.Is(err, event.ErrNoActivity) {
			return summary, err
		}
		return summary, nil // after any other error it is this replica's alone, as its AsOf says
	})
	c.minAge = activityAge
	return c
}

// Activity returns a namespace's activity. Readers share it, and must not change it.
func (v *View) Activity(ns *snapshot.Namespace) (activity.Summary, error) {
	return v.activity[ns].get()
}
