package security

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestEachHTTPRequestLandsInTheNamespaceOfItsOwnLogin(t *testing.T) {
	t.Parallel()
	config := fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" } } }
namespaces: { "{tenant}": { tenant: [a, b], principals: ["{tenant}-*"], blocked: { principals: [nobody] } } }
listeners:
  - { address: "127.0.0.1:$PORT_web", protocol: console, sasl: { mode: terminate, users: %q } }
  - { address: "127.0.0.1:$PORT_open", protocol: console, namespace: a }`, rig.StartStub(t, 0).Address(), rig.UsersFile(t, "a-dev", "b-dev", "c-dev"))
	g := rig.StartGateway(t, config, func(w *event.Wiring) {
		w.Console = func(w http.ResponseWriter, _ *http.Request, v event.Visitor) {
			fmt.Fprint(w, v.Client.Principal, " in ", v.Namespace.Name)
		}
	})
	client := &http.Client{Transport: new(http.Transport)} // all requests share one connection, as behind a proxy
	defer client.CloseIdleConnections()
	expect := func(listener, host, user, password, want string) {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+g.Address(listener), nil)
		testkit.Must(t, err)
		if request.Host = host; user != "" {
			request.SetBasicAuth(user, password)
		}
		reply, err := client.Do(request)
		testkit.Must(t, err)
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body)
		if got := fmt.Sprint(reply.StatusCode, " ", string(body)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", user, got, want)
		}
	}
	expect("web", "", "a-dev", rig.Password, "200 a-dev in a")
	expect("web", "", "", "", "401")
	expect("web", "", "b-dev", rig.Password, "200 b-dev in b")
	expect("web", "", "b-dev", "wrong", "401")
	g.AwaitLog("login failed", "b-dev")
	expect("web", "", "c-dev", rig.Password, "401")
	expect("web", "", "a-dev", rig.Password, "200")
	testkit.Must(t, g.Reload(g.Parse(strings.Replace(config, "nobody", "a-dev", 1))))
	expect("web", "", "a-dev", rig.Password, "401")
	expect("open", "", "", "", "200  in a")
	expect("open", "rebound.example.com", "", "", "403")
}
