package governance

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A KRaft controller refuses a request that would write more than 10,000 records, one for each partition and config.
const (
	maxBatchRecords = 5000
	maxBatchSteps   = 100
)

// sender carries out steps of one action in one request, and returns the broker's answer by physical name.
type sender func(ctx context.Context, client *kgo.Client, steps []*Step, validateOnly bool) (map[string]error, error)

// execute carries out the Planned steps and sets their status.
func execute(ctx context.Context, client *kgo.Client, steps Steps, options ApplyOptions) {
	run := execution{client: client, validateOnly: options.DryRun, progress: options.Progress, total: steps.Count(Planned)}
	run.send(ctx, steps.planned(Create), sendCreate)
	run.send(ctx, steps.planned(Configure), sendConfigure)
	run.send(ctx, steps.planned(Resize), sendResize)
	if !options.DryRun { // DeleteTopics has no way to only validate
		run.send(ctx, steps.planned(Delete), sendDelete)
	}
}

// execution sends steps in batches. After a request that got no answer it sends no more.
type execution struct {
	client       *kgo.Client
	validateOnly bool
	progress     Progress
	done, total  int
	stopped      error // what the steps that are not tried fail with
}

func (e *execution) send(ctx context.Context, steps []*Step, send sender) {
	for _, batch := range batches(steps) {
		answers, err, unanswered := map[string]error(nil), e.stopped, false
		if e.stopped == nil {
			answers, err = send(ctx, e.client, batch, e.validateOnly)
			if unanswered = err != nil; unanswered {
				e.stopped, err = errors.New("not tried, since an earlier request failed"), fmt.Errorf("the outcome is unknown: %w", err)
			}
		}
		for _, step := range batch {
			step.setStatus(answers, err, e.validateOnly)
			step.unanswered = unanswered || timedOut(answers[step.Physical])
		}
		e.done += len(batch)
		e.progress.report("sent", e.done, e.total)
	}
}

// setStatus records the step's outcome, from the error of its whole request or else from the broker's answer for its
// topic.
func (s *Step) setStatus(answers map[string]error, err error, dryRun bool) {
	if err == nil {
		var answered bool
		err, answered = answers[s.Physical]
		if !answered {
			err = errors.New("the broker's answer leaves it out")
		}
	}
	if err != nil {
		s.Status, s.Reason = Failed, err.Error()
	} else if !dryRun {
		s.Status = Done
	}
}

// batches splits steps into requests of at most maxBatchSteps and maxBatchRecords. A step that is larger goes alone.
func batches(steps []*Step) (all [][]*Step) {
	if len(steps) > 0 && steps[0].Resource == resourceSubject { // any may have to wait for the deletion of any other
		return [][]*Step{steps}
	}
	metadataRecords := 0
	for _, step := range steps {
		stepRecords := step.metadataRecords + len(step.Changes)
		metadataRecords += stepRecords
		if len(all) == 0 || metadataRecords > maxBatchRecords || len(all[len(all)-1]) == maxBatchSteps {
			all, metadataRecords = append(all, nil), stepRecords
		}
		all[len(all)-1] = append(all[len(all)-1], step)
	}
	return all
}

// brokerError returns the error for a code, or nil. It uses the broker's own message, if there is one, instead of the
// code's general description.
func brokerError(code int16, message *string) error {
	if code != 0 && message != nil && *message != "" {
		return &kerr.Error{Message: kerr.TypedErrorForCode(code).Message, Code: code, Description: *message}
	}
	return kerr.ErrorForCode(code)
}

// timedOut reports whether the broker gave up waiting for a change, which it may still make.
func timedOut(answer error) bool {
	err, ok := errors.AsType[*kerr.Error](answer)
	return ok && err.Code == kerr.RequestTimedOut.Code
}

func sendCreate(ctx context.Context, client *kgo.Client, steps []*Step, validateOnly bool) (map[string]error, error) {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.ValidateOnly = validateOnly
	for _, step := range steps {
		topic := kmsg.CreateTopicsRequestTopic{
			Topic: step.Physical, NumPartitions: step.topic.Partitions, ReplicationFactor: step.topic.ReplicationFactor,
		}
		for key, value := range step.topic.Configs {
			topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
		}
		req.Topics = append(req.Topics, topic)
	}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	answers := map[string]error{}
	for _, t := range resp.Topics {
		answers[t.Topic] = brokerError(t.ErrorCode, t.ErrorMessage)
	}
	return answers, nil
}

func sendConfigure(ctx context.Context, client *kgo.Client, steps []*Step, validateOnly bool) (map[string]error, error) {
	req := kmsg.NewPtrIncrementalAlterConfigsRequest()
	req.ValidateOnly = validateOnly
	for _, step := range steps {
		resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: step.Physical}
		for _, c := range step.Changes {
			resource.Configs = append(resource.Configs,
				kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: c.Key, Op: kmsg.IncrementalAlterConfigOpSet, Value: &c.To})
		}
		req.Resources = append(req.Resources, resource)
	}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	answers := map[string]error{}
	for _, r := range resp.Resources {
		answers[r.ResourceName] = brokerError(r.ErrorCode, r.ErrorMessage)
	}
	return answers, nil
}

func sendResize(ctx context.Context, client *kgo.Client, steps []*Step, validateOnly bool) (map[string]error, error) {
	req := kmsg.NewPtrCreatePartitionsRequest()
	req.ValidateOnly = validateOnly
	for _, step := range steps {
		req.Topics = append(req.Topics, kmsg.CreatePartitionsRequestTopic{Topic: step.Physical, Count: step.topic.Partitions})
	}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	answers := map[string]error{}
	for _, t := range resp.Topics {
		answers[t.Topic] = brokerError(t.ErrorCode, t.ErrorMessage)
	}
	return answers, nil
}

func sendDelete(ctx context.Context, client *kgo.Client, steps []*Step, _ bool) (map[string]error, error) {
	req := kmsg.NewPtrDeleteTopicsRequest()
	for _, step := range steps {
		req.TopicNames = append(req.TopicNames, step.Physical)                                // up to v5
		req.Topics = append(req.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &step.Physical}) // from v6
	}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	answers := map[string]error{}
	for _, t := range resp.Topics {
		if t.Topic != nil {
			answers[*t.Topic] = brokerError(t.ErrorCode, t.ErrorMessage)
		}
	}
	return answers, nil
}
