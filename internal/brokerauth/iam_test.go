package brokerauth

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// useAWSKeys gives the SDK explicit credentials and nothing else to look at.
func useAWSKeys(t *testing.T, id, sessionToken string) {
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_DEFAULTS_MODE": "",
		"AWS_ACCESS_KEY_ID": id, "AWS_SECRET_ACCESS_KEY": "made-up/secret+key", "AWS_SESSION_TOKEN": sessionToken,
	} {
		t.Setenv(name, value)
	}
}

func signedFields(t *testing.T, settings snapshot.AWSClient, host string) (fields map[string]string, err error) {
	_, payload, err := newLogin(t, snapshot.Login{Mechanism: AWSMSKIAM, AWS: settings}).mechanism.Authenticate(t.Context(), host+":9098")
	if err == nil {
		err = json.Unmarshal(payload, &fields)
	}
	return fields, err
}

// The payloads are what AWS4SignedPayloadGenerator of aws-msk-iam-auth 2.3.2 returned for these keys, hosts and times.
func TestTheIAMPayloadEqualsThatOfAWSsJavaLibrary(t *testing.T) {
	for _, payload := range []string{
		`{"x-amz-date":"20261227T055002Z","x-amz-signedheaders":"host",
		"x-amz-signature":"ff034dd679981a40e69765615a016b26d1d90fb2d6d52fc29fb9c9d1759e0a87",
		"host":"b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com","action":"kafka-cluster:Connect","x-amz-expires":"900",
		"version":"2020_10_22","x-amz-algorithm":"AWS4-HMAC-SHA256",
		"x-amz-credential":"AKIDEXAMPLE/20261227/eu-west-1/kafka-cluster/aws4_request","user-agent":"topicwarden"}`,
		`{"x-amz-date":"20261227T055002Z","x-amz-signedheaders":"host",
		"x-amz-signature":"47c0a0bf29d0601328ff0543eea317a85714449ea32e472b58b437121a188d0f",
		"host":"boot-x1.c1.kafka-serverless.us-east-2.amazonaws.com","action":"kafka-cluster:Connect","x-amz-expires":"900",
		"x-amz-security-token":"a session/token+with=signs","version":"2020_10_22","x-amz-algorithm":"AWS4-HMAC-SHA256",
		"x-amz-credential":"ASIAEXAMPLE/20261227/us-east-2/kafka-cluster/aws4_request","user-agent":"topicwarden"}`,
	} {
		var want map[string]string
		testkit.Must(t, json.Unmarshal([]byte(payload), &want))
		at, err := time.Parse("20060102T150405Z", want["x-amz-date"])
		testkit.Must(t, err)
		id, _, _ := strings.Cut(want["x-amz-credential"], "/")
		useAWSKeys(t, id, want["x-amz-security-token"])
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(at))
			if got, err := signedFields(t, snapshot.AWSClient{}, want["host"]); !maps.Equal(got, want) {
				t.Errorf("got  %v, %v\nwant %v", got, err, want)
			}
		})
	}
}

func TestTheRegionIsTheSettingsThenTheHostsThenTheSDKs(t *testing.T) {
	const msk = "b-1.my-cluster-1.abc.c2.kafka.us-gov-west-1.amazonaws.com"
	useAWSKeys(t, "AKIDEXAMPLE", "")
	for _, c := range []struct{ setting, host, variable, want string }{
		{"eu-west-1", msk, "ap-south-1", "/eu-west-1/"},
		{"", msk, "ap-south-1", "/us-gov-west-1/"},
		{"", "kafka.internal", "ap-south-1", "/ap-south-1/"},
		{"", "kafka.internal", "", "set sasl.aws.region"},
	} {
		t.Setenv("AWS_REGION", c.variable)
		fields, err := signedFields(t, snapshot.AWSClient{Region: c.setting}, c.host)
		got := fields["x-amz-credential"]
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestDialsArePacedAndNamespacesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pacer Pacer
		var flood sync.WaitGroup
		start := time.Now()
		for range iamDialBurst + 4*iamDialRate {
			flood.Go(func() { _ = pacer.Wait(t.Context(), "b-1:9098", "noisy") })
		}
		synctest.Wait()
		testkit.Must(t, pacer.Wait(t.Context(), "b-2:9098", "noisy"))
		testkit.Must(t, pacer.Wait(t.Context(), "b-1:9098", "quiet"))
		if waited := time.Since(start); waited > 3*time.Second/iamDialRate {
			t.Errorf("another broker and another namespace waited %v", waited)
		}
		flood.Wait()
		if took := time.Since(start).Round(time.Second); took != 4*time.Second {
			t.Errorf("the flood took %v", took)
		}
	})
}
