//go:build interop

package security

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/acl"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

const storeConfig = `
clusters:
  main:
    bootstrap: %s
    store: {}
    tls: { ca: %s }
    sasl: { mechanism: PLAIN, username: "${LOGIN:-gateway}", password: "secret-of-${LOGIN:-gateway}" }
namespaces:
  old:
    upstream: { sasl: { mechanism: PLAIN, username: stranger, password: secret-of-stranger } }
    access: { grants: [{ principals: [ANONYMOUS], role: admin }] }
listeners: [{ address: "127.0.0.1:%d", broker_ports: { 1: %d } }]`

// storeACLs has a namespace that maps nothing, whose login may write every topic that starts as the store's do.
func (s *deployment) storeACLs(t *testing.T) {
	const allow, prefixed = kmsg.ACLPermissionTypeAllow, kmsg.ACLResourcePatternTypePrefixed
	binary, port := harness.Binary(t), ports.Range(t, 2)
	config := fmt.Sprintf(storeConfig, s.broker, s.ca.File, port, port+1)
	file := harness.WriteFile(t, filepath.Join(t.TempDir(), "config.yaml"), config)
	wide := acl.Binding{Principal: "User:stranger", Permission: allow, Operation: access.All, Resource: access.Topic, Pattern: prefixed, Name: "_topic"}
	testkit.Must(t, acl.Apply(t.Context(), harness.Client(t, s.kafka.Bootstrap()), []acl.Binding{wide}))
	harness.Command{
		Args: []string{binary, "acls", "-c", file, "--store", "--gateway-principal", "User:gateway", "--apply"}, Env: []string{"LOGIN=admin"},
	}.MustRun(t)

	harness.StartGateway(t, harness.GatewayOptions{Binary: binary, Config: config})
	tenants := acl.Binding{Principal: "User:ANONYMOUS", Permission: kmsg.ACLPermissionTypeDeny, Operation: access.Write, Resource: access.Topic, Pattern: prefixed, Name: "ord"}
	testkit.Must(t, acl.Apply(t.Context(), harness.Client(t, harness.Loopback(port)), []acl.Binding{tenants}))
	explained := harness.Command{Args: []string{binary, "explain", "-c", file, "orders", "--principal", "ANONYMOUS", "--operation", "write", "--live"}}.Run(t)
	if explained.ExitCode != 1 || !strings.Contains(explained.Output(), "denied by the ACL DENY") {
		t.Errorf("explain --live: exit %d, %s", explained.ExitCode, explained.Output())
	}
	err := s.direct(t, "stranger").ProduceSync(t.Context(), &kgo.Record{Topic: "_topicwarden.acls", Key: []byte("key")}).FirstErr()
	if !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("the namespace's login writing to the store: %v", err)
	}
}
