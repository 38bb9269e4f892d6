package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func alterConfigs(x *exchange, request *kmsg.AlterConfigsRequest) (kmsg.Response, error) {
	sift(x, "Resources", &request.Resources, func(resource *kmsg.AlterConfigsRequestResource) *refusal {
		if resource.ResourceType == kmsg.ConfigResourceTypeGroupConfig {
			for _, c := range resource.Configs {
				if r := x.groupConfigIn(c.Name, c.Value); r != nil {
					return r
				}
			}
		}
		return nil
	})
	return x.relay(request)
}

func incrementalAlterConfigs(x *exchange, request *kmsg.IncrementalAlterConfigsRequest) (kmsg.Response, error) {
	sift(x, "Resources", &request.Resources, func(resource *kmsg.IncrementalAlterConfigsRequestResource) *refusal {
		if resource.ResourceType == kmsg.ConfigResourceTypeGroupConfig {
			for _, c := range resource.Configs {
				if c.Name == deadLetterTopic && c.Op != kmsg.IncrementalAlterConfigOpSet && c.Op != kmsg.IncrementalAlterConfigOpDelete {
					return refuse(kerr.InvalidConfig, c.Name+" is not a list")
				}
				if r := x.groupConfigIn(c.Name, c.Value); r != nil {
					return r
				}
			}
		}
		return nil
	})
	return x.relay(request)
}
