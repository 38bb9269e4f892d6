package schemas

import (
	"strings"
	"testing"
)

func TestALoginPicksTheNamespaceAndItsRightsOnATopicCoverItsSubjects(t *testing.T) {
	f := start(t, nil, "enforce")
	f.register("guarded-payroll-value", 1)
	const schema, full = `{"schema":"\"int\""}`, `{"compatibility":"FULL"}`
	for _, step := range []struct{ user, request, body, want string }{
		{"stranger", "GET /subjects", "", "401"},
		{"reader", "POST /subjects/orders-value/versions", schema, "403"},
		{"writer", "POST /subjects/orders-value/versions", schema, `200 {"id":2}`},
		{"writer", "POST /subjects/lib%2Fa.proto/versions", schema, "200"},
		{"writer", "POST /subjects/other.proto/versions", schema, "403"},
		{"writer", "POST /subjects/orders-value/versions", `{"schema":"\"long\"","references":[{"name":"p","subject":"payroll-value","version":1}]}`, "403"},
		{"writer", "GET /subjects", "", `200 ["lib/a.proto","orders-value"]`},
		{"reader", "GET /subjects", "", `200 ["orders-value"]`},
		{"reader", "GET /schemas/ids/2", "", "200"},
		{"reader", "GET /schemas/ids/1", "", "404"},
		{"reader", "GET /subjects/payroll-value/versions", "", "403"},
		{"", "GET /schemas/ids/2", "", "404"},
		{"writer", "PUT /config/orders-value", full, "403"},
		{"writer", "DELETE /subjects/orders-value", "", "403"},
		{"owner", "PUT /config/orders-value", full, "200"},
		{"owner", "DELETE /subjects/orders-value", "", "200"},
	} {
		if got := f.ask(step.user, step.request, step.body); !strings.HasPrefix(got, step.want) {
			t.Errorf("%s by %q: got %s, want %s", step.request, step.user, got, step.want)
		}
	}
}
