package registry

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

func (f *fixture) wantDecisions(want ...string) {
	f.t.Helper()
	if got, want := strings.Join(f.decisions, "\n"), strings.Join(want, "\n"); got != want {
		f.t.Errorf("the decisions are\n%s\nwant\n%s", got, want)
	}
	f.decisions = nil
}

// answerWith makes the registry give one answer to everything, and returns where the last request's body is kept.
func (f *fixture) answerWith(status int, reply string) *string {
	sent := new(string)
	f.upstream = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		*sent = string(body)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	})
	return sent
}

func TestASubjectLivesItsWholeLifeUnderItsPhysicalName(t *testing.T) {
	for settings, stored := range map[string]string{
		`patterns: { topic: "acme-{topic}" }`:  `["acme-lib/money.proto","acme-orders-value"]`,
		`patterns: { topic: "a.{topic}-dev" }`: `["a.lib/money.proto-dev","a.orders-dev-value"]`,
		`scope: cluster`:                       `["lib/money.proto","orders-value"]`,
	} {
		eachRegistry(t, "\nnamespaces: { acme: { "+settings+" } }", func(t *testing.T, f *fixture) {
			order := avroBody("Order", "lib/money.proto")
			f.want("POST /subjects/lib%2Fmoney.proto/versions", avroBody("Money"), 200, `{"id":1}`)
			f.want("POST /subjects/orders-value/versions/", order, 200, `{"id":2}`)
			if got := f.behind("/subjects"); got != stored {
				t.Errorf("the registry has %s, want %s", got, stored)
			}
			f.want("GET /subjects", "", 200, `["lib/money.proto","orders-value"]`)
			f.want("GET /subjects?subjectPrefix=ord", "", 200, `["orders-value"]`)
			f.want("GET /subjects?offset=1&limit=1", "", 200, `["orders-value"]`)
			f.want("POST /subjects/orders-value", order, 200, `"subject":"orders-value","version":1,"id":2`)
			f.want("GET /subjects/orders-value/versions/latest", "", 200, `"subject":"lib/money.proto"`)
			f.want("GET /schemas/ids/2", "", 200, `"subject":"lib/money.proto"`)
			f.want("GET /schemas/ids/2/subjects", "", 200, `["orders-value"]`)
			f.want("GET /schemas/ids/2/schema", "", 200, avro("Order").Schema)
			f.want("GET /subjects/lib%2Fmoney.proto/versions/1/referencedby", "", 200, `[2]`)
			f.want("POST /compatibility/subjects/orders-value/versions/latest", order, 200, `{"is_compatible":true}`)
			f.want("PUT /config/orders-value", `{"compatibility":"FULL"}`, 200, `{"compatibility":"FULL"}`)
			f.want("GET /config/orders-value", "", 200, `{"compatibilityLevel":"FULL"}`)
			f.want("PUT /mode/orders-value", `{"mode":"READONLY"}`, 200, `{"mode":"READONLY"}`)
			f.want("DELETE /subjects/orders-value", "", 422, "Subject orders-value in")
			f.want("DELETE /mode/orders-value", "", 200, "READONLY")
			f.want("DELETE /subjects/lib%2Fmoney.proto", "", 422, "subject=lib/money.proto,")
			f.want("DELETE /subjects/orders-value%2F", "", 404, "not found")
			f.want("DELETE /subjects/orders-value", "", 200, "[1]")
			f.want("GET /schemas/ids/2", "", 200, "Order") // records still carry it
			f.want("DELETE /subjects/orders-value?permanent=true", "", 200, "[1]")
			f.want("GET /schemas/ids/2", "", 404, "40403")
		})
	}
}

func TestABorrowedTopicBringsItsSchemasForReading(t *testing.T) {
	eachRegistry(t, prefixed, func(t *testing.T, f *fixture) {
		f.fake.SeedSchema("lender-unit", 1, 1, avro("Unit"))
		f.fake.SeedSchema("lender-unit", 2, 2, avro("Unreferenced"))
		f.fake.SeedSchema("lender-money", 1, 3, avro("Money", "lender-unit"))
		f.fake.SeedSchema("lender-prices-value", 1, 4, avro("Price", "lender-money"))
		f.fake.SeedSchema("lender-prices-key", 1, 5, avro("Key"))
		f.want("GET /subjects", "", 200, `["loan-key","loan-value"]`)
		f.want("GET /schemas/ids/4", "", 200, `"subject":"loan-value~1~0"`)
		f.want("GET /subjects/loan-value~1~0/versions/1", "", 200, `"subject":"loan-value~1~0~0"`)
		f.want("GET /subjects/loan-value~1~0~0/versions/1", "", 200, "Unit")
		f.want("GET /subjects/loan-value~1~0~0/versions/2", "", 404, "40401")
		f.fake.SeedSchema("globex-money", 1, 6, avro("Secret"))
		f.fake.SeedSchema("lender-prices-value", 2, 7, avro("Price2", "globex-money"))
		f.want("GET /subjects/loan-value~2~0/versions/1", "", 404, "40401")
		f.want("POST /subjects/loan-key/versions", avroBody("Key"), 200, `"id":5`)
		f.want("POST /subjects/loan-key/versions", avroBody("Other"), 404, "40403")
		f.wantDecisions()
		f.want("DELETE /subjects/loan-key", "", 403, "only for reading")
		f.wantDecisions("violation refused DeleteSubject namespace.read_only lender-prices-key")
		f.want("POST /subjects/own-value/versions", avroBody("Own", "loan-key"), 403, "only for reading") // it would bind the lender
		f.wantDecisions("violation refused RegisterSchema namespace.read_only acme-own-value")
	})
}

func TestRegisteringAKnownSchemaIsNoChangeEvenBehindAFence(t *testing.T) {
	f := newFixture(t, prefixed)
	for range 2 {
		f.want("POST /subjects/orders-value/versions", avroBody("Order"), 200, `{"id":1}`)
	}
	f.wantDecisions("schema_change applied RegisterSchema acme-orders-value")

	eachRegistry(t, "\nnamespaces: { acme: { patterns: { topic: 'acme-{topic}' }, fence: writes } }", func(t *testing.T, f *fixture) {
		f.fake.SeedSchema("acme-orders-value", 1, 1, avro("Order"))
		f.want("POST /subjects/orders-value/versions", avroBody("Order"), 200, `"id":1`)
		f.want("POST /subjects/orders-value/versions", avroBody("Other"), 503, "behind a fence")
		f.want("DELETE /subjects/orders-value", "", 503, "behind a fence")
		f.wantDecisions("violation refused RegisterSchema namespace.fence acme-orders-value", "violation refused DeleteSubject namespace.fence acme-orders-value")
		if got := f.behind("/subjects/acme-orders-value/versions"); got != "[1]" {
			t.Errorf("the registry has the versions %s", got)
		}
	})

	f = newFixture(t, "\nnamespaces: { acme: { scope: cluster }, globex: { patterns: { topic: '{topic}-g' }, fence: writes } }")
	f.want("POST /subjects/orders-g-value/versions", avroBody("Order"), 503, "behind a fence")
	f.want("POST /subjects/lib%2Fa.proto-g/versions", avroBody("Order"), 503, "behind a fence")
	f.want("POST /subjects/orders-value/versions", avroBody("Order"), 200, "")
}

func TestSubjectsThatReferToEachOtherAreDeleted(t *testing.T) {
	f := newFixture(t, prefixed)
	f.fake.SeedSchema("acme-a", 1, 1, avro("A"))
	f.fake.SeedSchema("acme-b", 1, 2, avro("B", "acme-a"))
	f.fake.SeedSchema("acme-a", 2, 3, avro("A2", "acme-b"))
	answers, err := f.client.Delete(t.Context(), []string{"acme-a", "acme-b"})
	if left := f.behind("/subjects?deleted=true"); err != nil || answers["acme-a"] != nil || answers["acme-b"] != nil || strings.Contains(left, "acme") {
		t.Errorf("got %v, %v, and the registry has %s", answers, err, left)
	}
}

func TestWhatIsAllNamespacesCannotBeChanged(t *testing.T) {
	f := newFixture(t, prefixed)
	for _, request := range []string{"PUT /config", "PUT /config/", "DELETE /config", "PUT /mode", "DELETE /mode"} {
		f.want(request, `{"compatibility":"NONE","mode":"IMPORT"}`, 403, "all namespaces'")
	}
	f.want("PUT /mode/orders-value", `{"mode":"import"}`, 422, "READWRITE or READONLY")
	f.want("POST /subjects/orders-value/versions", `{"schema":"\"int\"","ID":7}`, 422, "cannot be imported")
	for _, request := range []string{"GET /", "GET /contexts", "GET /contexts/.x/subjects", "GET /associations/resources/-/orders", "GET //subjects"} {
		f.want(request, "", 404, `"error_code":404`)
	}
}

func TestSubjectsCompatibilityLimitsWhatMayBeSet(t *testing.T) {
	const settings = `
namespaces: { acme: { patterns: { topic: "acme-{topic}" }, policies: [safe] } }
policies: { safe: { mode: %s, topics: [orders], subjects: { compatibility: [backward, full] } } }`
	f := newFixture(t, fmt.Sprintf(settings, "enforce"))
	for _, body := range []string{`{"compatibility":"NONE"}`, `{"compatibilityLevel":"forward"}`, `{"compatibilityGroup":"major"}`, `{"alias":"other-value"}`} {
		f.want("PUT /config/orders-value", body, 422, "backward or full")
		f.wantDecisions("violation refused SetConfig subjects.compatibility acme-orders-value")
	}
	f.want("PUT /config/orders-value", `{"compatibility":"FULL"}`, 200, "FULL")
	f.want("PUT /config/other-value", `{"compatibility":"NONE"}`, 200, "NONE")
	f.wantDecisions("schema_change applied SetConfig acme-orders-value", "schema_change applied SetConfig acme-other-value")

	f = newFixture(t, fmt.Sprintf(settings, "audit"))
	f.want("PUT /config/orders-value", `{"compatibility":"NONE"}`, 200, "NONE")
	f.wantDecisions("violation audited SetConfig subjects.compatibility acme-orders-value", "schema_change applied SetConfig acme-orders-value")
}

// Srfake has no aliases, metadata or verdicts on compatibility, so these answers are scripted.
func TestSubjectsAreMappedInAliasesAndMessages(t *testing.T) {
	f := newFixture(t, prefixed)
	sent := f.answerWith(200, `{"alias":"acme-orders-value"}`)
	if f.want("PUT /config/old-value", `{"alias":"orders-value"}`, 200, `{"alias":"orders-value"}`); *sent != `{"alias":"acme-orders-value"}` {
		t.Errorf("the registry got %s", *sent)
	}
	f.want("PUT /config/old-value", `{"alias":":.:globex-orders-value"}`, 404, "40401")
	f.want("PUT /config/old-value", `{"alias":"loan-value"}`, 403, "another's topic")
	f.answerWith(200, `{"alias":"globex-orders-value"}`)
	f.want("GET /config/old-value", "", 200, `{}`)
	f.answerWith(200, `{"subject":"globex-orders-value","schema":"Secret"}`)
	f.want("GET /subjects/old-value/metadata", "", 404, "40401")
	f.answerWith(200, `{"subject":"acme-orders-value","version":2}`)
	f.want("GET /subjects/orders-value/metadata?key=a&value=b", "", 200, `{"subject":"orders-value","version":2}`)
	f.answerWith(200, `{"is_compatible":false,"messages":["acme-a b differs from acme-money."]}`)
	f.want("POST /compatibility/subjects/a%20b/versions", avroBody("A"), 200, `["a b differs from money."]`)
	f.answerWith(409, `{"error_code":409,"message":"incompatible with subject \"acme-acme-x\""}`)
	f.want("POST /subjects/acme-x/versions", avroBody("A"), 409, `subject \"acme-x\"`)
	f.answerWith(404, `{"error_code":0,"message":"Could not find resource for full path: http://127.0.0.1:8081/mode/acme-a%20b"}`)
	f.want("GET /mode/a%20b", "", 404, `"message":"Not Found"`)
}

func TestAListingIsWholeBehindAThousandOfANeighbours(t *testing.T) {
	for _, count := range []int{pageSize - 1, pageSize} {
		f := newFixture(t, prefixed)
		for i := range count {
			f.fake.SeedSchema(fmt.Sprint("globex-", i), 1, i+1, avro(fmt.Sprint("A", i)))
		}
		f.fake.SeedSchema("lender-prices-value", 1, count+1, avro("Price"))
		if count < pageSize { // exactly one page, from a registry that answers the same at every offset
			f.upstream = likeKarapace(f.upstream)
		}
		var listed []schema
		_, reply := f.ask("GET /schemas", "")
		if testkit.Must(t, json.Unmarshal([]byte(reply), &listed)); len(listed) != 1 {
			t.Errorf("beside %d: got %.300s", count, reply)
		}
	}
}

func TestBadRequestsAndAnswersNameTheirCause(t *testing.T) {
	f := newFixture(t, prefixed)
	f.want("POST /subjects/a/versions", `{"schema":`, 400, "not the JSON")
	f.want("POST /subjects/a/versions", avroBody(strings.Repeat("a", maxBody)), 413, "over 2 MiB")
	f.answerWith(200, strings.Repeat(" ", maxReply+1))
	f.want("GET /subjects/a/versions", "", 502, "over 4 MiB")
	f.answerWith(200, "["+strings.Repeat(`{"subject":"acme-a","schema":"`+strings.Repeat("a", 1<<20)+`"},`, maxKept>>20)+"{}]")
	f.want("GET /schemas", "", 413, "over 16 MiB")
	for reply, status := range map[string]int{`["acme-a"`: 200, `["acme-a",`: 200, "<html>": 200, "acme-a is lost": 500, "who is gateway?": 401, "": 302} {
		f.answerWith(status, reply)
		f.want("GET /subjects", "", 503, "could not ask")
	}
}

func TestALookUpTellsAbsenceFromFailure(t *testing.T) {
	eachRegistry(t, prefixed, func(t *testing.T, f *fixture) {
		f.fake.SeedSchema("acme-orders-value", 1, 1, avro("Order"))
		f.fake.SeedSchema("globex-orders-value", 1, 2, avro("Secret"))
		for id, want := range map[record.SchemaID]bool{
			{Low: 1, Part: record.Value}: true, {Low: 1, Part: record.Key}: false,
			{Low: 2, Part: record.Value}: false, {Low: 3, Part: record.Value}: false,
			{Low: 1 << 31, Part: record.Value}: false, {Low: 1, Part: record.Value, IsGUID: true}: false,
		} {
			if got, err := f.client.LookUp(t.Context(), "acme-orders", id); got != want || err != nil || f.client.Knows("acme-orders", id) != want {
				t.Errorf("%s of the %s: got %v, %v", id, id.Part, got, err)
			}
		}
		for _, status := range []int{200, 403, 404, 429, 500} {
			f.answerWith(status, "<html>")
			if _, err := f.client.LookUp(t.Context(), "acme-orders", record.SchemaID{}); err == nil {
				t.Errorf("a page with status %d passed for an answer", status)
			}
		}
	})
}
