package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
)

var (
	// ErrLost means that a topic which cannot be made anew is gone, or has been replaced.
	ErrLost = errors.New("it is no longer the topic that this replica has read")
	// errUnsafe means that a topic's settings would lose records.
	errUnsafe = errors.New("its settings would lose records")
)

// needsOperator reports whether an error will not pass by itself.
func needsOperator(err error) bool { return errors.Is(err, ErrLost) || errors.Is(err, errUnsafe) }

// topicSpec is what one of the store's topics must be like.
type topicSpec struct {
	name    string
	configs map[string]string
	// irreplaceable means that its records are never to be lost. Its configs are then checked, and a running replica
	// does not make it anew.
	irreplaceable bool
	// checkGap, if set, is how often its settings are looked at again while it is followed.
	checkGap time.Duration
	// onDemand means that it is only created at first, and not read until somebody asks.
	onDemand bool
	// fromEnd means that only new records matter.
	fromEnd bool
	// neverCreate makes a missing topic an error. Commands set it.
	neverCreate bool
}

// place is where a topic is read.
type place struct {
	id     [16]byte
	leader int32
}

// locate finds the topic's leader. It creates a topic that is missing, where that is safe.
func (t *topic) locate(ctx context.Context) (place, error) {
	ctx, cancel := context.WithTimeout(ctx, cluster.LookupTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	reply, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return place{}, err
	}
	if len(reply.Topics) != 1 {
		return place{}, errors.New("the broker did not describe it")
	}
	found := reply.Topics[0]
	mustRemain := t.irreplaceable && t.place != nil
	switch {
	case found.ErrorCode == kerr.UnknownTopicOrPartition.Code && mustRemain:
		return place{}, fmt.Errorf("%w: it is gone", ErrLost)
	case found.ErrorCode == kerr.UnknownTopicOrPartition.Code && t.neverCreate:
		return place{}, errAbsent
	case found.ErrorCode == kerr.UnknownTopicOrPartition.Code:
		return place{}, t.create(ctx, len(reply.Brokers))
	case found.ErrorCode != 0:
		return place{}, withRight("Describe", found.ErrorCode)
	case mustRemain && found.TopicID != t.place.id:
		return place{}, fmt.Errorf("%w: it has another id", ErrLost)
	case len(found.Partitions) != 1:
		return place{}, fmt.Errorf("%w: it has %d partitions, and must have one", errUnsafe, len(found.Partitions))
	}
	if t.irreplaceable {
		if err := t.checkConfigs(ctx); err != nil {
			return place{}, err
		}
	}
	if t.place != nil && found.TopicID != t.place.id {
		t.next = -1
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.place = &place{found.TopicID, found.Partitions[0].Leader}
	return *t.place, nil
}

// create makes the topic. Its error is errNotRead if that worked, or another replica was first.
func (t *topic) create(ctx context.Context, brokers int) error {
	replicas := int16(min(brokers, 3))
	configs := maps.Clone(t.configs)
	if t.irreplaceable && replicas == 3 {
		configs["min.insync.replicas"] = "2"
	}
	err := t.requestCreation(ctx, replicas, configs)
	// Hosted services choose most configs themselves, and refuse a topic that sets them. Values that would lose
	// records are still caught, by checkConfigs.
	if refusal := err; errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.InvalidRequest) {
		maps.DeleteFunc(configs, func(key, _ string) bool { return key != "cleanup.policy" && key != "retention.ms" })
		if err = t.requestCreation(ctx, replicas, configs); err == nil {
			t.log.Warn().Err(refusal).Msg("the cluster refused the store's topic, so it was created with only its cleanup.policy and retention.ms")
		}
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("it cannot be created: %w", err)
	}
	return errNotRead
}

func (t *topic) requestCreation(ctx context.Context, replicas int16, configs map[string]string) error {
	item := kmsg.CreateTopicsRequestTopic{Topic: t.name, NumPartitions: 1, ReplicationFactor: replicas}
	for key, value := range configs {
		item.Configs = append(item.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{item}
	reply, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return err
	}
	if len(reply.Topics) != 1 {
		return errors.New("the broker did not answer for it")
	}
	answer := reply.Topics[0]
	err = withRight("Create", answer.ErrorCode)
	if err != nil && answer.ErrorMessage != nil {
		return fmt.Errorf("%w (the broker says %.300q)", err, *answer.ErrorMessage)
	}
	return err
}

// checkConfigs fails if the topic has other values than it would be created with.
func (t *topic) checkConfigs(ctx context.Context) error {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: t.name, ConfigNames: slices.Collect(maps.Keys(t.configs))},
	}
	reply, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return err
	}
	for _, resource := range reply.Resources {
		err = errors.Join(err, withRight("DescribeConfigs", resource.ErrorCode))
		for _, c := range resource.Configs {
			if wanted, matters := t.configs[c.Name]; matters && c.Value != nil && !strings.EqualFold(strings.TrimSpace(*c.Value), wanted) {
				err = errors.Join(err, fmt.Errorf("%w: %s is %q, and must be %s", errUnsafe, c.Name, *c.Value, wanted))
			}
		}
	}
	return err
}

// withRight is the error of a code, or nil. For a denial it says which right the gateway's login lacks.
func withRight(right string, code int16) error {
	err := kerr.ErrorForCode(code)
	if code == kerr.TopicAuthorizationFailed.Code {
		return fmt.Errorf("the cluster's login needs %s on it: %w", right, err)
	}
	return err
}
