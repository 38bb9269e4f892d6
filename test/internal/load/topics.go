package load

import (
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const metadataVersion = 12

// Broker returns the address that the endpoint advertises for the one broker.
func (e Endpoint) Broker() (string, error) {
	reply, err := e.metadata([]string{})
	if err != nil {
		return "", err
	}
	if len(reply.Brokers) != 1 {
		return "", fmt.Errorf("%s advertises %d brokers, not one", e.Address, len(reply.Brokers))
	}
	return net.JoinHostPort(reply.Brokers[0].Host, strconv.Itoa(int(reply.Brokers[0].Port))), nil
}

// Create makes a topic. One that exists is left alone, and created is false.
func (e Endpoint) Create(name string, partitions int32, configs map[string]string) (created bool, err error) {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: 1}
	for key, value := range configs {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	request := &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: int32(timeout.Milliseconds()), Topics: []kmsg.CreateTopicsRequestTopic{topic}}
	reply, err := ask[*kmsg.CreateTopicsResponse](e, request)
	if err != nil {
		return false, err
	}
	if len(reply.Topics) != 1 {
		return false, fmt.Errorf("creating %s: the reply has %d topics", name, len(reply.Topics))
	}
	err = replyError(reply.Topics[0].ErrorCode, reply.Topics[0].ErrorMessage)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return false, nil
	}
	return err == nil, err
}

func (e Endpoint) metadata(names []string) (*kmsg.MetadataResponse, error) {
	request := &kmsg.MetadataRequest{Version: metadataVersion, Topics: make([]kmsg.MetadataRequestTopic, len(names))}
	for i := range names {
		request.Topics[i].Topic = &names[i]
	}
	reply, err := ask[*kmsg.MetadataResponse](e, request)
	if err == nil {
		_, _, err = tally(reply)
	}
	return reply, err
}

func replyError(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err != nil && message != nil {
		return fmt.Errorf("%w: %s", err, *message)
	}
	return err
}
