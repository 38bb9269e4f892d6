package inventory

import (
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/report"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Uses lists a namespace's topics with their sizes, clients and groups. Where activity is not kept they have no
// clients. Brokers says when the figures were read, and which are missing.
func (v *View) Uses(ns *snapshot.Namespace) ([]report.Topic, *report.Brokers, error) {
	brokers, err := v.brokers[ns.Cluster].get()
	if err != nil {
		return nil, nil, err
	}
	summaries := map[string]activity.Summary{}
	for _, other := range report.Reaching(v.Snapshot, ns) {
		summaries[other.Name], _ = v.Activity(other) // with an error it is empty
	}
	return brokers.Topics(v.Snapshot, ns, summaries), brokers, nil
}
