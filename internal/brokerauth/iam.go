package brokerauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// globalRegion is the SDK's name for the STS endpoint that belongs to no region.
const globalRegion = "aws-global"

// regionInHost finds the region in a name such as b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com.
var regionInHost = regexp.MustCompile(`\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:vpce\.)?(?:amazonaws\.|api\.aws)`)

// iam is the mechanism AWS_MSK_IAM. It signs with the SDK, because franz-go's mechanism cannot be given a region.
type iam struct {
	settings snapshot.AWSClient
	keys     *credential[awsKeys]
}

// awsKeys are credentials, and the region that the SDK's own settings name, if any.
type awsKeys struct {
	aws.Credentials
	region string
}

func newIAM(settings snapshot.AWSClient, log zerolog.Logger) *iam {
	m := &iam{settings: settings}
	m.keys = &credential[awsKeys]{fetch: m.fetchKeys, log: log}
	return m
}

// fetchKeys loads the SDK's settings anew each time. That reads rotated files, and leaves the SDK no cache to answer
// an early renewal from.
func (m *iam) fetchKeys(ctx context.Context) (awsKeys, time.Time, error) {
	// The SDK would name each session after the time, and a broker refuses a renewal under another name.
	session := cmp.Or(m.settings.SessionName, "topicwarden")
	config, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithSharedConfigProfile(m.settings.Profile),
		awsconfig.WithRegion(cmp.Or(m.settings.STSRegion, m.settings.Region)),
		awsconfig.WithDefaultRegion(globalRegion),
		awsconfig.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, session)
		}),
		awsconfig.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, session)
		}),
	)
	if err != nil {
		return awsKeys{}, time.Time{}, fmt.Errorf("reading AWS's settings: %w", err)
	}
	provider := config.Credentials
	if m.settings.RoleARN != "" {
		provider = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(config), m.settings.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = session
			if m.settings.ExternalID != "" {
				o.ExternalID = new(string(m.settings.ExternalID))
			}
		})
	}
	keys, err := provider.Retrieve(ctx)
	if err != nil {
		return awsKeys{}, time.Time{}, fmt.Errorf("getting AWS credentials: %w", err)
	}
	return awsKeys{keys, config.Region}, keys.Expires, nil
}

func (*iam) Name() string { return AWSMSKIAM }

// Authenticate returns the login's one message: a presigned request to connect to this broker, as JSON.
func (m *iam) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	keys, err := m.keys.get(ctx)
	if err != nil {
		return nil, nil, err
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, err
	}
	region := keys.region
	if found := regionInHost.FindStringSubmatch(strings.ToLower(host)); found != nil {
		region = found[1]
	}
	if region = cmp.Or(m.settings.Region, region); region == globalRegion {
		return nil, nil, fmt.Errorf("the host %s names no AWS region; set sasl.aws.region or AWS_REGION", host)
	}
	payload, err := iamPayload(ctx, keys.Credentials, host, region, time.Now())
	return iamSession{}, payload, err
}

func iamPayload(ctx context.Context, keys aws.Credentials, host, region string, now time.Time) ([]byte, error) {
	request := &http.Request{Method: http.MethodGet, Header: http.Header{}, URL: &url.URL{
		Scheme: "kafka", Host: host, Path: "/", RawQuery: "Action=kafka-cluster%3AConnect&X-Amz-Expires=900",
	}}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, keys, request, fmt.Sprintf("%x", sha256.Sum256(nil)), "kafka-cluster", region, now)
	if err != nil {
		return nil, err
	}
	_, query, _ := strings.Cut(signed, "?")
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return nil, err
	}
	fields := map[string]string{"version": "2020_10_22", "host": host, "user-agent": "topicwarden"}
	for name := range parameters {
		fields[strings.ToLower(name)] = parameters.Get(name)
	}
	return json.Marshal(fields)
}

type iamSession struct{}

func (iamSession) Challenge(answer []byte) (bool, []byte, error) {
	if len(answer) == 0 {
		return false, nil, errors.New("the broker's answer to the login is empty")
	}
	return true, nil, nil
}
