package governance

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
)

// The verdicts that a test can expect.
const (
	allowed = "allowed"
	audited = "audited" // let through, and reported
	refused = "refused"
)

// TestResult is how one test of a file turned out.
type TestResult struct {
	Name     string `json:"name"`
	Position string `json:"position"`
	Passed   bool   `json:"passed"`
	Expected string `json:"expected"`
	Rule     string `json:"rule,omitempty"` // that was expected to decide
	Got      string `json:"got"`
	// Reasons are the rules that were broken, or else the grants that permit it and what was not judged.
	Reasons []string `json:"reasons"`
}

// RunTests asks the questions in a file of tests, whose format users have stored. fallback, which may be nil, is the
// namespace of the tests that name none. The error lists the file's mistakes.
func RunTests(s *snapshot.Snapshot, fallback *snapshot.Namespace, path string) ([]TestResult, error) {
	reader := yamlfile.NewReader()
	root, ok := reader.Load(path)
	if ok && !root.IsMapping() {
		root.Errorf("a file of tests has the keys version and tests")
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	m := root.Mapping()
	if version := m.Require("version"); version.Present() && version.Word() != "1" {
		version.Errorf("this topicwarden reads version 1, not %s", version.Quoted())
		return nil, reader.Err()
	}
	fallback = readNamespace(s, m.Get("namespace"), fallback)
	tests := m.Require("tests")
	m.Close()
	if tests.Present() && len(tests.Items()) == 0 {
		tests.Errorf("the list is empty")
	}
	var results []TestResult
	for _, item := range tests.Items() {
		results = append(results, runTest(s, fallback, item.Mapping()))
	}
	return results, reader.Err()
}

// readNamespace returns the namespace that a value names, or fallback if it is missing or a mistake.
func readNamespace(s *snapshot.Snapshot, n yamlfile.Node, fallback *snapshot.Namespace) *snapshot.Namespace {
	name := n.Word()
	if ns := s.Namespace(name); ns != nil || name == "" {
		return cmp.Or(ns, fallback)
	}
	n.Errorf("unknown namespace %s; %s", n.Quoted(), yamlfile.Suggest(name, s.NamespaceNames()))
	return s.Namespaces[0] // so that the mistake is not reported again for each test
}

// runTest reads and runs one test. After a mistake its result means nothing.
func runTest(s *snapshot.Snapshot, fallback *snapshot.Namespace, m *yamlfile.Mapping) TestResult {
	noNewMistakes := m.Mark()
	r := TestResult{Name: m.Get("name").Word(), Position: m.Position(), Expected: m.Require("expect").OneOf(allowed, audited, refused), Rule: m.Get("rule").Word()}
	ns, q := readNamespace(s, m.Get("namespace"), fallback), readQuestion(m)
	m.Close()
	for _, entry := range m.Entries() {
		if entry.Value.Blank() {
			entry.Value.Errorf("has no value; give it one, or remove it")
		}
	}
	switch {
	case !m.IsMapping() || !noNewMistakes():
	case ns == nil:
		m.Get("namespace").Errorf("is required where the config has several, here or at the top of the file")
	case r.Rule != "" && r.Expected == allowed:
		m.Get("rule").Errorf("names the rule that is broken, so it needs expect: refused or audited")
	default:
		m.Check(q.Check())
	}
	if !m.IsMapping() || !noNewMistakes() {
		return r
	}
	r.Name = cmp.Or(r.Name, strings.TrimSpace(fmt.Sprintf("%s %s %s in %s", q.Principal, q.Operation, q.Subject(), ns.Name)))
	r.compare(Explain(s, ns, q))
	return r
}

// compare fills in what the gateway would do, and whether that was expected.
func (r *TestResult) compare(e Explanation) {
	v := Verdict{Violations: []Violation{{Rule: event.RuleName, Message: e.Invalid, Enforced: true}}}
	if e.Invalid == "" {
		v = e.Verdicts[0]
	}
	r.Reasons = []string{}
	for _, violation := range v.Violations {
		r.Reasons = append(r.Reasons, violation.Rule+": "+violation.String())
	}
	switch {
	case !v.Allowed:
		r.Got = refused
	case len(v.Violations) > 0:
		r.Got = audited
	default:
		r.Got = allowed
		r.Reasons = append(append(r.Reasons, v.Conditions()...), e.Notes...)
	}
	decides := func(violation Violation) bool { return violation.Rule == r.Rule && violation.Enforced != v.Allowed }
	r.Passed = r.Got == r.Expected && (r.Rule == "" || slices.ContainsFunc(v.Violations, decides))
}

func readQuestion(m *yamlfile.Mapping) Question {
	q := Question{
		Operation:   strings.ToLower(m.Require("operation").Word()),
		Principal:   m.Get("principal").Word(),
		Memberships: m.Get("memberships").Texts(),

		Partitions:        int32(m.Get("partitions").Int(1, math.MaxInt32, 0)),
		ReplicationFactor: int16(m.Get("replication_factor").Int(1, math.MaxInt16, 0)),
		Configs:           map[string]string{},
		Client:            Client{ID: m.Get("client_id").Word(), Software: m.Get("software").Word(), Version: m.Get("software_version").Word()},
		Isolation:         strings.ToLower(m.Get("isolation").Word()),
		Producer: Producer{
			Acks: strings.ToLower(m.Get("acks").Word()), Compression: strings.ToLower(m.Get("compression").Word()),
			Idempotent: optionalBool(m.Get("idempotent")), Key: optionalBool(m.Get("key")),
		},
	}
	for _, entry := range m.Get("configs").Entries() {
		q.Configs[entry.Name] = entry.Value.Required().Text()
	}
	if headers := m.Get("headers"); headers.Present() {
		q.Producer.Headers = append([]string{}, headers.Texts()...)
	}
	names := 0
	for _, kind := range []naming.Kind{naming.Topic, naming.Group, naming.TransactionalID} {
		if n := m.Get(access.Word(Question{Kind: kind}.resourceType())); n.Present() {
			q.Kind, q.Name = kind, n.Word()
			names++
		}
	}
	if names != 1 && m.IsMapping() {
		m.Errorf("needs exactly one of topic, group and transactional_id")
	}
	return q
}

func optionalBool(n yamlfile.Node) *bool {
	if !n.Present() {
		return nil
	}
	return new(n.Bool())
}
