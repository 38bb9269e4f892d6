package hosted

import (
	"bytes"
	"crypto/tls"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// secret is the value of every variable in a documented config.
const secret = "a-secret"

// profile is how a service differs from Apache Kafka.
type profile struct {
	heading     string // in docs/reference/hosted.md
	options     []kfake.Opt
	habits      []habit
	certificate bool // clients must show one
}

// habit changes how a running stand-in behaves.
type habit func(*testing.T, rig.Kafka)

func profiles() map[string]profile {
	eventHubs := kversion.Stable()
	for key, newest := range map[kmsg.Key]int16{kmsg.Produce: 7, kmsg.Fetch: 6, kmsg.Metadata: 5, kmsg.CreateTopics: 4, kmsg.ConsumerGroupHeartbeat: -1} {
		eventHubs.SetMaxKeyVersion(key.Int16(), newest)
	}
	return map[string]profile{
		"MSK": {heading: "Amazon MSK", habits: []habit{takesOnlyIAM}},
		"MSK Serverless": {
			heading: "Amazon MSK",
			habits:  []habit{takesOnlyIAM, describesBrokers(kerr.InvalidRequest.Code, "", nil), tellsNewTopicsConfigs, takesFewConfigs},
		},
		"Confluent Cloud": {heading: "Confluent Cloud", options: login("PLAIN", secret), habits: []habit{wantsThreeReplicasAndLongSegments}},
		"Event Hubs": {
			heading: "Azure Event Hubs", options: append(login("PLAIN", "$ConnectionString"), kfake.MaxVersions(eventHubs)),
			habits: []habit{answersAcksZero, describesBrokers(kerr.UnknownTopicOrPartition.Code, "", nil)},
		},
		"Redpanda": {
			heading: "Redpanda", options: append(login("SCRAM-SHA-256", "gateway"), kfake.ClusterID("redpanda.1234")),
			habits: []habit{tellsNewTopicsConfigs, numbersBrokersFrom(100), describesBrokers(0, "", map[string]string{
				"listeners": "", "advertised.listeners": "", "log.segment.bytes": "134217728", "log.retention.bytes": "-1",
				"log.retention.ms": week, "num.partitions": "1", "default.replication.factor": "3", "auto.create.topics.enable": "false",
			})},
		},
		"Aiven":  {heading: "Aiven", certificate: true, habits: []habit{numbersBrokersFrom(1003)}},
		"Google": {heading: "Google", options: login("PLAIN", "gateway@acme.iam.gserviceaccount.com")},
	}
}

const week = "604800000"

func login(mechanism, user string) []kfake.Opt {
	return []kfake.Opt{kfake.EnableSASL(), kfake.Superuser(mechanism, user, secret)}
}

// start returns the stand-in, and the documented config pointed at it.
func (p profile) start(t *testing.T) (rig.Kafka, string) {
	ca := certs.NewAuthority(t)
	pair := ca.Issue(t, "kafka", "127.0.0.1")
	server := pair.Server()
	if p.certificate {
		server.ClientAuth, server.ClientCAs = tls.RequireAndVerifyClientCert, ca.Pool()
	}
	kafka := rig.StartKafka(t, append([]kfake.Opt{kfake.NumBrokers(3), kfake.TLS(server), kfake.DefaultNumPartitions(1)}, p.options...)...)
	for _, adopt := range p.habits {
		adopt(t, kafka)
	}

	page, err := os.ReadFile("../../docs/reference/hosted.md")
	testkit.Must(t, err)
	block := regexp.MustCompile("(?s)\n## " + p.heading + ".*?```yaml\n(.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatalf("docs/reference/hosted.md has no config under %q", p.heading)
	}
	config := regexp.MustCompile(`bootstrap: .*`).ReplaceAllString(string(block[1]), "bootstrap: "+kafka.Bootstrap())
	config = regexp.MustCompile(`\$\{\w+\}`).ReplaceAllString(config, secret)
	return kafka, strings.NewReplacer(
		"tls: {}", "tls: { ca: "+ca.File+" }", "ca.pem", ca.File, "service.cert", pair.Cert, "service.key", pair.Key).Replace(config)
}

// intercept has a stand-in give each request of a kind to answer, and itself serve those for which that returns nil.
func intercept[Request kmsg.Request](kafka rig.Kafka, key kmsg.Key, answer func(Request) kmsg.Response) {
	kafka.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.KeepControl()
		reply := answer(request.(Request))
		return reply, nil, reply != nil
	})
}

// takesOnlyIAM looks only for a signature; test/security verifies them. The SDK gets no place to look but variables.
func takesOnlyIAM(t *testing.T, kafka rig.Kafka) {
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_PROFILE": "", "AWS_DEFAULTS_MODE": "", "AWS_ACCESS_KEY_ID": "KEY", "AWS_SECRET_ACCESS_KEY": secret,
	} {
		t.Setenv(name, value)
	}
	intercept(kafka, kmsg.SASLHandshake, func(request *kmsg.SASLHandshakeRequest) kmsg.Response {
		reply := &kmsg.SASLHandshakeResponse{Version: request.Version, SupportedMechanisms: []string{"AWS_MSK_IAM"}}
		if request.Mechanism != "AWS_MSK_IAM" {
			reply.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return reply
	})
	intercept(kafka, kmsg.SASLAuthenticate, func(request *kmsg.SASLAuthenticateRequest) kmsg.Response {
		reply := &kmsg.SASLAuthenticateResponse{Version: request.Version, SASLAuthBytes: []byte(`{"version":"2020_10_22"}`)}
		if !bytes.Contains(request.SASLAuthBytes, []byte("x-amz-signature")) {
			reply.ErrorCode = kerr.SaslAuthenticationFailed.Code
		}
		return reply
	})
}

func answersAcksZero(_ *testing.T, kafka rig.Kafka) {
	intercept(kafka, kmsg.Produce, func(request *kmsg.ProduceRequest) kmsg.Response {
		if request.Acks == 0 {
			request.Acks = 1
		}
		return nil
	})
}

func describesBrokers(code int16, message string, settings map[string]string) habit {
	return func(_ *testing.T, kafka rig.Kafka) {
		intercept(kafka, kmsg.DescribeConfigs, func(request *kmsg.DescribeConfigsRequest) kmsg.Response {
			asked := request.Resources[0]
			if asked.ResourceType != kmsg.ConfigResourceTypeBroker {
				return nil
			}
			broker := kmsg.DescribeConfigsResponseResource{ErrorCode: code, ErrorMessage: &message, ResourceType: asked.ResourceType, ResourceName: asked.ResourceName}
			for name, value := range settings {
				broker.Configs = append(broker.Configs, kmsg.DescribeConfigsResponseResourceConfig{Name: name, Value: &value, Source: kmsg.ConfigSourceDefaultConfig})
			}
			return &kmsg.DescribeConfigsResponse{Version: request.Version, Resources: []kmsg.DescribeConfigsResponseResource{broker}}
		})
	}
}

// tellsNewTopicsConfigs answers a validate-only creation with the defaults, as Kafka does and kfake does not.
func tellsNewTopicsConfigs(_ *testing.T, kafka rig.Kafka) {
	intercept(kafka, kmsg.CreateTopics, func(request *kmsg.CreateTopicsRequest) kmsg.Response {
		if !request.ValidateOnly {
			return nil
		}
		reply := &kmsg.CreateTopicsResponse{Version: request.Version}
		for _, topic := range request.Topics {
			reply.Topics = append(reply.Topics, kmsg.CreateTopicsResponseTopic{
				Topic: topic.Topic, NumPartitions: 1, ReplicationFactor: 3,
				Configs: []kmsg.CreateTopicsResponseTopicConfig{{Name: "cleanup.policy", Value: new("delete")}, {Name: "retention.ms", Value: new(week)}},
			})
		}
		return reply
	})
}

func wantsThreeReplicasAndLongSegments(_ *testing.T, kafka rig.Kafka) {
	refuseCreations(kafka, kerr.PolicyViolation, func(topic kmsg.CreateTopicsRequestTopic) bool {
		return topic.ReplicationFactor != 3 && topic.ReplicationFactor != -1 || slices.ContainsFunc(topic.Configs, func(c topicConfig) bool {
			ms, _ := strconv.ParseInt(*c.Value, 10, 64)
			return c.Name == "segment.ms" && ms < (4*time.Hour).Milliseconds()
		})
	})
}

func takesFewConfigs(_ *testing.T, kafka rig.Kafka) {
	taken := []string{"cleanup.policy", "max.message.bytes", "message.timestamp.type", "retention.bytes", "retention.ms"}
	refuseCreations(kafka, kerr.InvalidConfig, func(topic kmsg.CreateTopicsRequestTopic) bool {
		return slices.ContainsFunc(topic.Configs, func(c topicConfig) bool { return !slices.Contains(taken, c.Name) })
	})
}

type topicConfig = kmsg.CreateTopicsRequestTopicConfig

// refuseCreations looks only at a request's first topic.
func refuseCreations(kafka rig.Kafka, code *kerr.Error, refuses func(kmsg.CreateTopicsRequestTopic) bool) {
	intercept(kafka, kmsg.CreateTopics, func(request *kmsg.CreateTopicsRequest) kmsg.Response {
		topic := request.Topics[0]
		if !refuses(topic) {
			return nil
		}
		refused := kmsg.CreateTopicsResponseTopic{Topic: topic.Topic, ErrorCode: code.Code, ErrorMessage: new("not on this service")}
		return &kmsg.CreateTopicsResponse{Version: request.Version, Topics: []kmsg.CreateTopicsResponseTopic{refused}}
	})
}

// numbersBrokersFrom replaces two of the three brokers. Node 2 stays, since kfake cannot move its controller.
func numbersBrokersFrom(first int32) habit {
	return func(t *testing.T, kafka rig.Kafka) {
		for i := range int32(2) {
			_, _, err := kafka.AddNode(first+i, 0)
			testkit.Must(t, err)
			testkit.Must(t, kafka.RemoveNode(i))
		}
	}
}
