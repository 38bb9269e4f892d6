package registry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// fixture is the endpoint of the namespace acme, in front of a registry that it reaches without a socket.
type fixture struct {
	event.NopObserver
	t         *testing.T
	fake      *srfake.Registry
	upstream  http.Handler
	client    *Client
	snapshot  *snapshot.Snapshot
	decisions []string
}

// prefixed is the usual config. Acme borrows a topic of lender's.
const prefixed = `
namespaces:
  acme: { patterns: { topic: "acme-{topic}" }, borrows: { loan: { from: lender, topic: prices } } }
  globex: { patterns: { topic: "globex-{topic}" } }
  lender: { patterns: { topic: "lender-{topic}" }, shares: { prices: { with: [acme] } } }
`

func newFixture(t *testing.T, settings string) *fixture {
	cfg, err := config.Parse([]byte(`
clusters: { main: { bootstrap: "127.0.0.1:9092", schema_registry: { url: "http://127.0.0.1:8081" } } }
listeners: [{ address: "127.0.0.1:9192", namespace: acme }]`+settings), t.TempDir())
	testkit.Must(t, err)
	f := &fixture{t: t, fake: srfake.NewRegistry(), snapshot: snapshot.Open((*snapshot.Sealed)(cfg))}
	f.upstream, f.client = f.fake.Handler(), &Client{settings: *f.snapshot.Clusters[0].Registry, http: &http.Client{Transport: f}}
	return f
}

// eachRegistry runs a test in front of srfake, which follows Confluent's registry, and of a stand-in for Karapace.
func eachRegistry(t *testing.T, settings string, test func(*testing.T, *fixture)) {
	t.Run("srfake", func(t *testing.T) { test(t, newFixture(t, settings)) })
	t.Run("karapace", func(t *testing.T) {
		f := newFixture(t, settings)
		f.upstream = likeKarapace(f.upstream)
		test(t, f)
	})
}

func (f *fixture) isKarapace() bool { return strings.Contains(f.t.Name(), "karapace") }

var (
	karapaceLacks = regexp.MustCompile(`^/schemas/ids/\d+/(subjects|schema)$|^/schemas/guids/|^/contexts`)
	guidField     = regexp.MustCompile(`"guid":"[^"]*",`)
)

// likeKarapace makes a registry ignore filters and paging, lack some routes and GUIDs, and name the subject in every error.
func likeKarapace(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		for _, ignored := range []string{"subjectPrefix", "subject", "offset", "limit"} {
			query.Del(ignored)
		}
		r.URL.RawQuery = query.Encode()
		if karapaceLacks.MatchString(r.URL.Path) {
			http.Error(w, `"Not Found"`, http.StatusNotFound)
			return
		}
		reply, failure := replyOf(next, r), apiError{}
		switch {
		case reply.Code == http.StatusOK:
			_, _ = w.Write(guidField.ReplaceAll(reply.Body.Bytes(), nil))
		case json.Unmarshal(reply.Body.Bytes(), &failure) != nil:
			http.Error(w, `"Not Found"`, http.StatusNotFound)
		default:
			failure.Message += fmt.Sprintf(" For subject %s.", r.PathValue("subject"))
			w.WriteHeader(reply.Code)
			_ = json.NewEncoder(w).Encode(failure)
		}
	})
}

func replyOf(handler http.Handler, r *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, r)
	return reply
}

func (f *fixture) RoundTrip(r *http.Request) (*http.Response, error) {
	return replyOf(f.upstream, r.Clone(r.Context())).Result(), nil
}

func (f *fixture) Decided(d event.Decision) {
	f.decisions = append(f.decisions, strings.Join(strings.Fields(fmt.Sprintln(d.Kind, d.Outcome, d.API, d.Rule, d.Physical)), " "))
}

// ask sends a request such as "GET /subjects" as acme.
func (f *fixture) ask(request, body string) (status int, reply string) {
	method, target, _ := strings.Cut(request, " ")
	visit := Visit{Snapshot: f.snapshot, Observer: f, Failed: func(error) {}}
	for _, ns := range f.snapshot.Namespaces {
		if ns.Name == "acme" {
			visit.Namespace = ns
		}
	}
	w := httptest.NewRecorder()
	f.client.Serve(w, httptest.NewRequest(method, target, strings.NewReader(body)), visit)
	return w.Code, string(bytes.TrimSpace(w.Body.Bytes()))
}

// want checks a reply's status, and that it holds a text.
func (f *fixture) want(request, body string, status int, text string) {
	f.t.Helper()
	if got, reply := f.ask(request, body); got != status || !strings.Contains(reply, text) {
		f.t.Errorf("%s: got %d %.500s, want %d with %s", request, got, reply, status, text)
	}
}

// behind asks the registry itself.
func (f *fixture) behind(path string) string {
	return strings.TrimSpace(replyOf(f.fake.Handler(), httptest.NewRequest(http.MethodGet, path, nil)).Body.String())
}

// avro is a schema that holds a name, and refers to the first version of some subjects.
func avro(name string, references ...string) sr.Schema {
	s := sr.Schema{Schema: fmt.Sprintf(`{"type":"record","name":%q,"fields":[]}`, name)}
	for i, subject := range references {
		s.References = append(s.References, sr.SchemaReference{Name: fmt.Sprint("import", i), Subject: subject, Version: 1})
	}
	return s
}

func avroBody(name string, references ...string) string {
	body, _ := json.Marshal(avro(name, references...))
	return string(body)
}
