package topicchange

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// AutoCreations returns the CreateTopics request that does what a broker's auto-creation of some topics would, and the
// judge for it. Both are nil if the brokers do not auto-create topics.
func (r *Review) AutoCreations(logical []string) (*kmsg.CreateTopicsRequest, *Creations, *event.Refusal) {
	defaults, failure := r.brokerDefaults()
	if failure != nil || !defaults.AutoCreate {
		return nil, nil, failure
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version = 4 // Kafka 2.4 to 4 all have it, and it is the first in which -1 asks for the default
	for _, name := range logical {
		request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1})
	}
	creations := r.Creations(request)
	creations.auto = true
	return request, creations, nil
}

// ReportFailedAutoCreation reports that the broker refused to auto-create a topic. The client only hears that the topic
// is unknown, so nobody would otherwise learn why it never appears.
func (r *Review) ReportFailedAutoCreation(logical string, code int16, message *string) {
	t, _ := r.ns.names(logical) // the broker has been asked for it
	r.ns.expected.take(t.Physical)
	cause := kerr.TypedErrorForCode(code).Message
	if message != nil {
		cause += ": " + *message
	}
	v := policy.Violation{Rule: "broker.auto_create", Kind: naming.Topic}
	v.Message = fmt.Sprintf("the broker refused to auto-create topic %q: %s", logical, cause)
	badValue := code == kerr.InvalidConfig.Code || code == kerr.InvalidPartitions.Code
	if plan := r.judge.Plan(t.Judged); badValue && plan.Source != "" && !plan.Audit {
		v.Policy, v.Rule = plan.Policy, "plans"
		v.Message = fmt.Sprintf("the broker refused to auto-create topic %q as its plan has it: %s", logical, cause)
	}
	r.exchange.Enforce(policy.Verdict{v}, t, kerr.PolicyViolation)
}
