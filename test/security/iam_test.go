package security

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// msk stands in for a broker with IAM, and for the STS that gives out its role. It checks signatures without the SDK.
type msk struct {
	*rig.Stub

	mu       sync.Mutex
	sessions map[string]string     // the role's session name, by access key
	logins   map[net.Conn][]string // the access key of each accepted login
	refused  int
}

func startMSK(t *testing.T) *msk {
	m := &msk{Stub: rig.StartStub(t, 0, "a.t"), sessions: map[string]string{}, logins: map[net.Conn][]string{}}
	m.Handle(kmsg.SASLAuthenticate, m.authenticate)
	pointAWSAt(t, m.assumeRole)
	return m
}

// pointAWSAt gives the SDK explicit credentials, an STS on loopback, and no other place to look.
func pointAWSAt(t *testing.T, handler http.HandlerFunc) {
	sts := httptest.NewServer(handler)
	t.Cleanup(sts.Close)
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_PROFILE": "", "AWS_DEFAULTS_MODE": "", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false", "AWS_ENDPOINT_URL": sts.URL, "AWS_ENDPOINT_URL_STS": sts.URL,
		"AWS_ACCESS_KEY_ID": "BASE", "AWS_SECRET_ACCESS_KEY": passwordOf("BASE"), "AWS_SESSION_TOKEN": "", "AWS_ROLE_SESSION_NAME": "",
	} {
		t.Setenv(name, value)
	}
}

func (m *msk) assumeRole(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := fmt.Sprint("ROLE", len(m.sessions))
	m.sessions[key] = r.FormValue("RoleArn") + "/" + r.FormValue("RoleSessionName")
	w.Header().Set("Connection", "close")
	_, _ = fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId>
		<SecretAccessKey>%s</SecretAccessKey><SessionToken>a+token/=</SessionToken><Expiration>%s</Expiration>
		</Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), key, passwordOf(key), time.Now().Add(4*time.Second).UTC().Format(time.RFC3339))
}

// authenticate refuses a bad signature, and a renewal under another session name.
func (m *msk) authenticate(r rig.Request, response kmsg.Response) bool {
	var fields map[string]string
	_ = json.Unmarshal(r.Request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes, &fields)
	key, scope, _ := strings.Cut(fields["x-amz-credential"], "/")
	reply := response.(*kmsg.SASLAuthenticateResponse)
	m.mu.Lock()
	defer m.mu.Unlock()
	earlier := m.logins[r.Conn]
	if fields["x-amz-signature"] != signature(fields, passwordOf(key), scope) || !strings.Contains(scope, "/eu-west-1/kafka-cluster/") ||
		m.sessions[key] == "" || len(earlier) > 0 && m.sessions[earlier[0]] != m.sessions[key] {
		m.refused++
		reply.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return true
	}
	if r.ClientID != "topicwarden" {
		m.logins[r.Conn] = append(earlier, key)
	}
	reply.SASLAuthBytes, reply.SessionLifetimeMillis = []byte(`{"version":"2020_10_22","request-id":"1"}`), 2000
	return true
}

// signature is AWS Signature Version 4 of a request to connect to the stand-in's host.
func signature(fields map[string]string, secret, scope string) string {
	query := url.Values{}
	for _, name := range []string{"Action", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-Security-Token", "X-Amz-SignedHeaders"} {
		query.Set(name, fields[strings.ToLower(name)])
	}
	request := fmt.Appendf(nil, "GET\n/\n%s\nhost:127.0.0.1\n\nhost\n%x", query.Encode(), sha256.Sum256(nil))
	signed := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", fields["x-amz-date"], scope, sha256.Sum256(request))
	key := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(scope, "/"), signed) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return hex.EncodeToString(key)
}

// renewedWithNewKeys reports whether a client's connection has logged in under two access keys.
func (m *msk) renewedWithNewKeys() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, keys := range m.logins {
		if keys[0] != keys[len(keys)-1] {
			return true
		}
	}
	return false
}

func TestAnIAMLoginIsAcceptedAndRenewedWithTheRolesNextKeys(t *testing.T) {
	const role = "arn:aws:iam::123456789012:role/gateway"
	run := func(t *testing.T, broker *msk, aws string) {
		g := startGateway(t, settings{bootstrap: broker.Address(), listener: "namespace: a",
			cluster: "sasl: { mechanism: AWS_MSK_IAM, aws: { region: eu-west-1, " + aws + " } }"})
		client := dial(t, g.address)
		testkit.Await(t, "a renewal with new keys", func() bool {
			client.wantServed()
			return broker.renewedWithNewKeys()
		})
		broker.mu.Lock()
		defer broker.mu.Unlock()
		if broker.refused > 0 {
			t.Errorf("%d logins were refused", broker.refused)
		}
	}
	t.Run("role_arn", func(t *testing.T) { run(t, startMSK(t), "role_arn: '"+role+"'") })
	t.Run("web identity", func(t *testing.T) {
		broker, token := startMSK(t), filepath.Join(t.TempDir(), "token")
		testkit.Must(t, os.WriteFile(token, []byte("a-token"), 0o600))
		t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", token)
		t.Setenv("AWS_ROLE_ARN", role)
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		run(t, broker, "")
	})
}

func TestConnectionsThatLogInByIAMArePaced(t *testing.T) {
	pointAWSAt(t, http.NotFound)
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		broker := network.StartStub(t, nil, 0, "a.t")
		broker.Handle(kmsg.SASLAuthenticate, func(_ rig.Request, reply kmsg.Response) bool {
			reply.(*kmsg.SASLAuthenticateResponse).SASLAuthBytes = []byte("{}")
			return true
		})
		g := startGateway(t, settings{network: network, bootstrap: broker.Address(), listener: "namespace: a",
			cluster: "sasl: { mechanism: AWS_MSK_IAM, aws: { region: eu-west-1 } }"})
		start := time.Now()
		for range 60 {
			(&raw{g.Dial("main"), t}).wantServed()
		}
		if took := time.Since(start).Round(100 * time.Millisecond); took != time.Second {
			t.Errorf("60 connections took %v, want 10 at once and 50 in a second", took)
		}
	})
}
