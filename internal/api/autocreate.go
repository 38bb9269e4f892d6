package api

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// missingTopics decides about the topics that a Metadata reply calls unknown. The broker was told not to create any.
// Where a rule could refuse a topic or a plan change it, the gateway creates it. Any other is left to the broker.
func (x *exchange) missingTopics(request *kmsg.MetadataRequest, reply *kmsg.MetadataResponse, mayCreate bool) error {
	missing := map[string]*kmsg.MetadataResponseTopic{}
	var byBroker, byGateway, audited []string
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
		clientRefused := x.judgedClient.verdict.Refusal() != nil
		if mayCreate && !isInternal(t.logical) && (clientRefused || !x.mayCreate(t.logical)) && x.review().MayAutoCreate() {
			if r := x.permitCreation(t.logical); r != nil {
				entry.ErrorCode = r.Code
			}
		}
		if mayCreate && (clientRefused || x.rights.Enforced() && !x.mayCreate(t.logical)) {
			continue
		}
		judge := x.ns.config.Judge
		name, onFirstUse := judge.Name(t.judgedName), judge.AutoCreate(t.judgedName)
		switch {
		case entry.IsInternal || isInternal(t.physical):
			byBroker = append(byBroker, t.logical)
			continue
		case isInternal(t.logical): // Sarama asks for these while it waits for a coordinator, and does not mean to create them
			continue
		case name.Refusal() != nil:
			entry.ErrorCode = x.enforce(name, t.namePair, x.metadataRejection()).Code
			continue
		case !mayCreate || t.readOnly != nil:
			continue
		case t.fence != snapshot.FenceNone:
			entry.ErrorCode = x.enforceFence(naming.Topic, t.namePair, kerr.LeaderNotAvailable).Code
			continue
		}
		x.report(x.ns, x.row.key, onFirstUse, t.namePair)
		switch {
		case onFirstUse.Refusal() != nil:
		case judge.Enforces(t.judgedName) || judge.HasQuota():
			byGateway = append(byGateway, t.logical)
		case judge.Governs(t.judgedName):
			audited = append(audited, t.logical)
		default:
			x.report(x.ns, x.row.key, name, t.namePair)
			byBroker = append(byBroker, t.logical)
		}
	}
	if !mayCreate {
		return nil
	}
	x.auditAutoCreation(audited)
	if err := x.leaveToBroker(*request, slices.Concat(byBroker, audited), missing); err != nil {
		return err
	}
	return x.autoCreate(byGateway, reply.ControllerID, missing)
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

// auditAutoCreation reports the rules that some topics will break when the broker auto-creates them.
func (x *exchange) auditAutoCreation(names []string) {
	if len(names) == 0 {
		return
	}
	request, creations, _ := x.review().AutoCreations(names)
	if request == nil {
		return
	}
	for i := range request.Topics {
		creations.Judge(&request.Topics[i])
	}
}

// leaveToBroker asks about missing topics as the client did, which lets the broker create them, and replaces their
// entries with its answers.
func (x *exchange) leaveToBroker(request kmsg.MetadataRequest, names []string, entries map[string]*kmsg.MetadataResponseTopic) error {
	if len(names) == 0 {
		return nil
	}
	request.AllowAutoTopicCreation, request.Topics = true, nil
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		if !isInternal(name) {
			x.review().ExpectAutoCreation(name) // first, because the answer may show it already
		}
	}
	reply, err := x.askMetadata(&request)
	if err != nil {
		return err
	}
	for _, t := range reply.Topics {
		if t.Topic == nil || entries[*t.Topic] == nil {
			continue
		}
		*entries[*t.Topic] = t
		if t.ErrorCode != 0 && !kerr.IsRetriable(kerr.ErrorForCode(t.ErrorCode)) {
			x.review().ReportFailedAutoCreation(*t.Topic, t.ErrorCode, nil)
		}
	}
	return nil
}

// autoCreate creates topics as the broker would have, but through every rule and with their plans. A topic that a rule
// refuses stays unknown, since its name is not at fault.
func (x *exchange) autoCreate(names []string, controller int32, entries map[string]*kmsg.MetadataResponseTopic) error {
	if len(names) == 0 {
		return nil
	}
	creation := *x
	creation.row, creation.call, creation.openReview = x.table.row(kmsg.CreateTopics.Int16()), x.callController(controller), nil
	defer creation.endReview()
	request, creations, failure := creation.review().AutoCreations(names)
	if failure != nil {
		for _, name := range names {
			entries[name].ErrorCode = x.row.retryCode
		}
	}
	if request == nil {
		return nil
	}
	creation.version = request.Version
	reply, err := judgeAndRelay(&creation, request, &request.Topics, creations)
	if err != nil {
		return err
	}
	for _, t := range reply.(*kmsg.CreateTopicsResponse).Topics {
		entry := entries[t.Topic]
		if entry == nil {
			continue
		}
		switch t.ErrorCode {
		case 0, kerr.TopicAlreadyExists.Code:
			// Like a broker, the gateway has the client ask again. Metadata names a new topic's leaders a moment before
			// they can take a write.
			entry.ErrorCode = kerr.LeaderNotAvailable.Code
		case kerr.TopicAuthorizationFailed.Code, kerr.InvalidTopicException.Code, kerr.InvalidReplicationFactor.Code:
			entry.ErrorCode = t.ErrorCode
		}
	}
	return nil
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
