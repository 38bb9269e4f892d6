package api

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/topicchange"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// missingTopics decides about the topics that a Metadata reply calls unknown. The broker was told not to create any.
func (x *exchange) missingTopics(request *kmsg.MetadataRequest, reply *kmsg.MetadataResponse, mayCreate bool) error {
	missing := map[string]*kmsg.MetadataResponseTopic{}
	var byBroker, byGateway []string
	for i := range reply.Topics {
		entry := &reply.Topics[i]
		if entry.ErrorCode != kerr.UnknownTopicOrPartition.Code || entry.Topic == nil {
			continue
		}
		t, r := x.topic(*entry.Topic)
		if r != nil {
			continue
		}
		missing[t.logical] = entry
		judge := x.ns.config.Judge
		name := judge.Name(t.judgedName)
		switch {
		case entry.IsInternal || isInternal(t.physical):
			byBroker = append(byBroker, t.logical)
		case isInternal(t.logical): // Sarama asks for these while it waits for a coordinator, and does not mean to create them
		case name.Refusal() != nil:
			entry.ErrorCode = x.enforce(name, t.namePair, x.metadataRejection()).Code
		case !mayCreate || t.readOnly != nil:
		case judge.AutoCreate(t.judgedName).Refusal() != nil:
			x.report(x.ns, x.row.key, judge.AutoCreate(t.judgedName), t.namePair)
		case judge.Governs(t.judgedName) || judge.HasQuota():
			x.report(x.ns, x.row.key, judge.AutoCreate(t.judgedName), t.namePair)
			byGateway = append(byGateway, t.logical)
		default:
			x.report(x.ns, x.row.key, slices.Concat(judge.AutoCreate(t.judgedName), name), t.namePair)
			byBroker = append(byBroker, t.logical)
		}
	}
	if !mayCreate {
		return nil
	}
	if err := x.leaveToBroker(*request, byBroker, missing); err != nil {
		return err
	}
	created, err := x.autoCreate(byGateway, reply.ControllerID, missing)
	if err != nil {
		return err
	}
	return x.askAgain(*request, created, false, missing)
}

// metadataRejection is INVALID_TOPIC_EXCEPTION unless the config says otherwise: on POLICY_VIOLATION in Metadata,
// Java and librdkafka wait for their timeouts.
func (x *exchange) metadataRejection() *kerr.Error {
	if x.ns.snapshot.MetadataPolicyViolation {
		return kerr.PolicyViolation
	}
	return kerr.InvalidTopicException
}

// isInternal reports whether a topic is one that brokers keep their own state in.
func isInternal(physical string) bool {
	return slices.Contains([]string{"__consumer_offsets", "__transaction_state", "__share_group_state"}, physical)
}

// leaveToBroker asks about missing topics as the client did, and lets the broker create them.
func (x *exchange) leaveToBroker(request kmsg.MetadataRequest, names []string, entries map[string]*kmsg.MetadataResponseTopic) error {
	for _, name := range names {
		if !isInternal(name) {
			x.review().ExpectAutoCreation(x.mustTopic(name)) // first, because the answer may show it already
		}
	}
	err := x.askAgain(request, names, true, entries)
	for _, name := range names {
		if code := entries[name].ErrorCode; code != 0 && !kerr.IsRetriable(kerr.ErrorForCode(code)) {
			x.review().CancelAutoCreation(x.mustTopic(name))
		}
	}
	return err
}

// mustTopic returns the names of a topic that has been mapped before in this request.
func (x *exchange) mustTopic(logical string) topicchange.Topic {
	t, _ := x.topic(logical)
	return t.forReview()
}

// askAgain replaces the entries of some missing topics with the broker's present answer.
func (x *exchange) askAgain(request kmsg.MetadataRequest, names []string, create bool, entries map[string]*kmsg.MetadataResponseTopic) error {
	if len(names) == 0 {
		return nil
	}
	request.AllowAutoTopicCreation, request.Topics = create, nil
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	reply, err := x.askMetadata(&request)
	if err != nil {
		return err
	}
	for _, t := range reply.Topics {
		if t.Topic == nil || entries[*t.Topic] == nil {
			continue
		}
		if !create && t.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			t.ErrorCode = kerr.LeaderNotAvailable.Code // it exists, and this broker has not heard yet
		}
		*entries[*t.Topic] = t
	}
	return nil
}

// autoCreate creates topics as the broker would have, but through every rule and with their plans. It returns those
// that exist now. A topic that a rule refuses stays unknown, since its name is not at fault.
func (x *exchange) autoCreate(names []string, controller int32, entries map[string]*kmsg.MetadataResponseTopic) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var defaults cluster.Defaults
	if r := x.lookup(func(ctx context.Context) (err error) {
		defaults, err = x.ns.cluster.Defaults(ctx)
		return err
	}); r != nil {
		for _, name := range names {
			entries[name].ErrorCode = r.Code
		}
		return nil, nil
	}
	if !defaults.AutoCreate {
		return nil, nil
	}

	// Kafka 2.4 to 4 all have v4, and it is the first in which -1 asks for the broker's default.
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version = 4
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1})
	}
	creation := *x
	creation.started = nil
	defer creation.endReview()
	creation.row, creation.version = x.table.row(request.Key()), request.Version
	creation.call = x.callController(controller)
	reply, err := createTopics(&creation, request)
	if err != nil {
		return nil, err
	}
	var created []string
	for _, t := range reply.(*kmsg.CreateTopicsResponse).Topics {
		switch t.ErrorCode {
		case 0, kerr.TopicAlreadyExists.Code:
			created = append(created, t.Topic)
		case kerr.TopicAuthorizationFailed.Code, kerr.InvalidTopicException.Code, kerr.InvalidReplicationFactor.Code:
			if entry := entries[t.Topic]; entry != nil {
				entry.ErrorCode = t.ErrorCode
			}
		case kerr.InvalidConfig.Code, kerr.InvalidPartitions.Code:
			x.reportUnusablePlan(t)
		}
	}
	return created, nil
}

// reportUnusablePlan tells of a plan that the broker refused. The client, which asked for nothing of the kind, only
// hears that the topic is unknown, so nobody else would learn why it is never created.
func (x *exchange) reportUnusablePlan(answer kmsg.CreateTopicsResponseTopic) {
	t, r := x.topic(answer.Topic)
	if r != nil {
		return
	}
	why := kerr.TypedErrorForCode(answer.ErrorCode).Message
	if answer.ErrorMessage != nil {
		why += ": " + *answer.ErrorMessage
	}
	x.report(x.ns, x.row.key, policy.Verdict{{
		Policy: x.ns.config.Judge.Plan(t.judgedName).Policy, Rule: "plans", Kind: naming.Topic,
		Message: fmt.Sprintf("the broker refused to auto-create topic %q as its plan has it: %s", t.logical, why),
	}}, t.namePair)
}

// callController sends a CreateTopics on the client's connection. Under KRaft any broker takes it; under ZooKeeper
// only the controller does, and it is asked next.
func (x *exchange) callController(controller int32) func(kmsg.Request) (kmsg.Response, error) {
	return func(request kmsg.Request) (kmsg.Response, error) {
		reply, err := x.conn.Call(request)
		created, ok := reply.(*kmsg.CreateTopicsResponse)
		if !ok || len(created.Topics) == 0 || created.Topics[0].ErrorCode != kerr.NotController.Code {
			return reply, err
		}
		second, err := x.conn.CallNode(controller, request)
		if err != nil {
			x.conn.LookupFailed(fmt.Errorf("auto-creation on controller %d: %w", controller, err))
			return reply, nil
		}
		return second, nil
	}
}
