package access

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const aclTopic = "_topicwarden.acls"

// settings has the namespaces a and b, each with an admin and the given grants, and one that sees the whole cluster.
func settings(t testing.TB, bootstrap, grants string) string {
	return fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" }, store: {} } }
namespaces:
  "{tenant}":
    tenant: [a, b]
    principals: ["{tenant}-*"]
    access: { grants: [{ principals: ["{tenant}-admin"], role: admin }, %s] }
  all: { scope: cluster, patterns: { topic: "{topic}" } }
listeners:
  - { $LISTEN_login, sasl: { mode: terminate, users: %q } }
  - { $LISTEN_all, namespace: all }
`, bootstrap, grants, rig.UsersFile(t, "a-admin", "a-app", "b-admin", "b-app"))
}

// logIn connects a raw client to the only broker.
func logIn(t testing.TB, g *rig.Gateway, user string) *rig.Raw {
	t.Helper()
	return logInAt(t, g.BrokerAddress("login", 0), user)
}

func logInAt(t testing.TB, address, user string) *rig.Raw {
	t.Helper()
	c := rig.Dial(t, address)
	rig.Ask[*kmsg.SASLHandshakeResponse](c, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"})
	token := []byte("\x00" + user + "\x00" + rig.Password)
	wantCode(t, "login", rig.Ask[*kmsg.SASLAuthenticateResponse](c, &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: token}).ErrorCode, nil)
	return c
}

func wantCode(t testing.TB, what string, code int16, want *kerr.Error) {
	t.Helper()
	if got := kerr.TypedErrorForCode(code); got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantTexts(t testing.TB, what string, got []string, want ...string) {
	t.Helper()
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func allow(user string, operation access.Operation, topic string) kmsg.CreateACLsRequestCreation {
	return kmsg.CreateACLsRequestCreation{
		ResourceType: access.Topic, ResourceName: topic, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:" + user, Host: "*", Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
	}
}

func deny(user string, operation access.Operation, topic string) kmsg.CreateACLsRequestCreation {
	acl := allow(user, operation, topic)
	acl.PermissionType = kmsg.ACLPermissionTypeDeny
	return acl
}

// create returns the error code of the last ACL.
func create(c *rig.Raw, acls ...kmsg.CreateACLsRequestCreation) int16 {
	return rig.Ask[*kmsg.CreateACLsResponse](c, &kmsg.CreateACLsRequest{Version: 3, Creations: acls}).Results[len(acls)-1].ErrorCode
}

func everyACL() kmsg.DeleteACLsRequestFilter {
	return kmsg.DeleteACLsRequestFilter{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
}

func deleteAll(c *rig.Raw) kmsg.DeleteACLsResponseResult {
	return rig.Ask[*kmsg.DeleteACLsResponse](c, &kmsg.DeleteACLsRequest{Version: 3, Filters: []kmsg.DeleteACLsRequestFilter{everyACL()}}).Results[0]
}

// listACLs returns each as "principal resource".
func listACLs(c *rig.Raw) (acls []string) {
	reply := rig.Ask[*kmsg.DescribeACLsResponse](c, &kmsg.DescribeACLsRequest{
		Version: 3, ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	})
	for _, resource := range reply.Resources {
		for _, acl := range resource.ACLs {
			acls = append(acls, acl.Principal+" "+resource.ResourceName)
		}
	}
	return acls
}

func write(c *rig.Raw, topic string) int16 {
	return rig.Ask[*kmsg.ProduceResponse](c, rig.Produce(topic, 1)).Topics[0].Partitions[0].ErrorCode
}

func listTopics(c *rig.Raw) (names []string) {
	for _, topic := range rig.Ask[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: 12}).Topics {
		names = append(names, *topic.Topic)
	}
	return names
}

// direct sends a request to the brokers themselves.
func direct(t testing.TB, bootstrap string, request kmsg.Request) {
	t.Helper()
	_, err := rig.Client(t, bootstrap).Request(context.Background(), request)
	testkit.Must(t, err)
}
