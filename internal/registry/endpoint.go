package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// route is one request of the registry's API that the gateway serves. Any other answers 404, on which clients fall back.
type route struct {
	pattern string
	api     string // its name in the trail and the metrics
	// needs is the permission on the path's subject. Any but Describe makes it a change.
	needs access.Operation
	serve func(*exchange) ([]byte, error)
}

func routes() []route {
	return []route{
		{"GET /subjects", "ListSubjects", access.Describe, listSubjects},
		{"GET /subjects/{subject}/versions", "ListVersions", access.Describe, relay},
		{"GET /subjects/{subject}/versions/{version}", "GetVersion", access.Describe, getVersion},
		{"GET /subjects/{subject}/versions/{version}/schema", "GetVersion", access.Describe, relay},
		{"GET /subjects/{subject}/versions/{version}/referencedby", "ListReferrers", access.Describe, listReferrers},
		{"GET /subjects/{subject}/metadata", "GetVersion", access.Describe, getVersion},
		{"POST /subjects/{subject}", "LookUpSchema", access.Describe, lookUpSchema},
		{"POST /subjects/{subject}/versions", apiRegister, access.Write, registerSchema},
		{"DELETE /subjects/{subject}", "DeleteSubject", access.AlterConfigs, relay},
		{"DELETE /subjects/{subject}/versions/{version}", "DeleteVersion", access.AlterConfigs, relay},
		{"POST /compatibility/subjects/{subject}/versions", "CheckCompatibility", access.Describe, checkCompatibility},
		{"POST /compatibility/subjects/{subject}/versions/{version}", "CheckCompatibility", access.Describe, checkCompatibility},

		{"GET /schemas", "ListSchemas", access.Describe, listSchemas},
		{"GET /schemas/types", "ListSchemaTypes", access.Describe, relay},
		{"GET /schemas/ids/{id}", "GetSchema", access.Describe, getSchema},
		{"GET /schemas/ids/{id}/{part}", "GetSchema", access.Describe, getSchema},
		{"GET /schemas/guids/{guid}", "GetSchema", access.Describe, getSchema},
		{"GET /schemas/guids/{guid}/ids", "GetSchema", access.Describe, getIDsOfGUID},

		{"GET /config", "GetConfig", access.Describe, relayConfig},
		{"PUT /config", "SetConfig", access.AlterConfigs, nil},
		{"DELETE /config", "DeleteConfig", access.AlterConfigs, nil},
		{"GET /config/{subject}", "GetConfig", access.Describe, relayConfig},
		{"PUT /config/{subject}", "SetConfig", access.AlterConfigs, setConfig},
		{"DELETE /config/{subject}", "DeleteConfig", access.AlterConfigs, relayConfig},
		{"GET /mode", "GetMode", access.Describe, relay},
		{"PUT /mode", "SetMode", access.AlterConfigs, nil},
		{"DELETE /mode", "DeleteMode", access.AlterConfigs, nil},
		{"GET /mode/{subject}", "GetMode", access.Describe, relay},
		{"PUT /mode/{subject}", "SetMode", access.AlterConfigs, setMode},
		{"DELETE /mode/{subject}", "DeleteMode", access.AlterConfigs, relay},
	}
}

const apiRegister = "RegisterSchema"

// passedParameters are the query parameters that hold no subject and tell of no other namespace.
var passedParameters = []string{"deleted", "deletedOnly", "permanent", "normalize", "verbose", "defaultToGlobal", "latestOnly", "format", "ruleType", "key", "value"}

var (
	versionForm = regexp.MustCompile(`^(latest|-1|\d{1,10})$`)
	errNoRoute  = refusal(http.StatusNotFound, "HTTP 404 Not Found")
)

// Visit is one request on a listener with protocol: schema-registry.
type Visit struct {
	event.Visitor
	Snapshot *snapshot.Snapshot
	Observer event.Observer
	// Failed logs why the registry could not be asked. The client is not told, since that may name its address.
	Failed func(error)
}

// exchange is a request on its way to the registry and back.
type exchange struct {
	Visit
	ctx      context.Context
	client   *Client
	subjects Subjects
	request  *http.Request
	route    route

	logical, physical string            // the path's subject, if it has one
	upstream          call              // the same request under its physical name, without a body
	used              map[string]string // logical by physical name: what an error text may quote
	detail            string            // what a change was, for the trail
	unchanged         bool              // the registry already had what was to be registered
}

type exchangeKey struct{}

var mux = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for _, known := range append(routes(), route{pattern: "/"}) {
		mux.HandleFunc(known.pattern, func(w http.ResponseWriter, r *http.Request) {
			x := r.Context().Value(exchangeKey{}).(*exchange)
			x.request, x.route = r, known
			body, err := x.serve()
			x.answer(w, body, err)
		})
	}
	return mux
})

// Serve answers a request of the registry's API as if the visitor's namespace had a registry of its own.
func (c *Client) Serve(w http.ResponseWriter, r *http.Request, v Visit) {
	ctx, cancel := context.WithTimeout(r.Context(), Timeout)
	defer cancel()
	x := &exchange{Visit: v, ctx: ctx, client: c, subjects: NewSubjects(v.Snapshot, v.Namespace), used: map[string]string{}}
	r = r.Clone(context.WithValue(ctx, exchangeKey{}, x))
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	if strings.HasSuffix(r.URL.EscapedPath(), "/") { // and not %2F, which is part of a subject
		r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), strings.TrimSuffix(r.URL.RawPath, "/")
	}
	if escaped := r.URL.EscapedPath(); escaped != path.Clean(escaped) || r.Method == http.MethodHead {
		x.answer(w, nil, errNoRoute)
		return
	}
	entry, _ := c.turns.LoadOrStore(v.Namespace.Name, make(chan struct{}, maxServed))
	turns := entry.(chan struct{})
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
		mux().ServeHTTP(w, r)
	case <-ctx.Done():
		x.answer(w, nil, ctx.Err())
	}
}

func (x *exchange) serve() ([]byte, error) {
	x.logical = x.request.PathValue("subject")
	if version := x.request.PathValue("version"); x.route.api == "" || version != "" && !versionForm.MatchString(version) {
		return nil, errNoRoute
	}
	if x.route.serve == nil {
		return nil, x.refuse("namespace.scope", codeForbidden, "the global config and mode are all namespaces'; set them on a subject")
	}
	if err := x.mapSubject(); err != nil {
		return nil, err
	}
	x.upstream = x.mappedCall()
	body, err := x.route.serve(x)
	if err == nil && x.route.needs != access.Describe && !x.unchanged {
		d := x.decision(event.SchemaChange, event.Applied)
		d.Message = strings.TrimSpace(x.route.api + " " + x.request.PathValue("version") + x.detail)
		x.Observer.Decided(d)
	}
	return body, err
}

// mapSubject finds the physical name of the path's subject, and checks that the client may do this to it.
func (x *exchange) mapSubject() (err error) {
	switch {
	case x.logical == "":
		return nil
	case x.route.api == "GetVersion" && referencePath.MatchString(x.logical):
		x.physical, err = x.followReferences()
		return err
	}
	if x.physical, err = x.physicalSubject(x.logical, x.route.needs); err != nil {
		return err
	}
	if x.route.needs == access.Describe || x.route.api == apiRegister { // registering may turn out to change nothing
		return nil
	}
	return x.mayChange(x.logical)
}

// mayChange refuses a change that involves a lent subject, and any behind a fence.
func (x *exchange) mayChange(logical string) error {
	if x.subjects.IsLent(logical) {
		return x.refuse("namespace.read_only", codeForbidden, "subject %q comes with another's topic, and is only for reading", logical)
	}
	if x.isFenced() {
		return x.refuse("namespace.fence", http.StatusServiceUnavailable, "subject %q is behind a fence; try again once that is lifted", x.logical)
	}
	return nil
}

// isFenced reports whether the path's subject is behind the namespace's fence, or its owner's.
func (x *exchange) isFenced() bool {
	return x.Snapshot.FenceOn(x.Namespace, naming.Topic, ownedName(x.physical)) != snapshot.FenceNone
}

// physicalSubject maps a subject of the request. Permission comes first, so that a refusal tells nothing about it.
func (x *exchange) physicalSubject(logical string, needs access.Operation) (string, error) {
	if !x.may(needs, logical) {
		d := x.decision(event.Violation, event.Audited)
		d.Logical, d.Rule = logical, "access."+access.Word(needs)
		d.Message = fmt.Sprintf("principal %.300q lacks %s on subject %.300q", cmp.Or(x.Client.Principal, access.Anonymous), needs, logical)
		if x.Rights.Enforced() {
			d.Outcome = event.Refused
		}
		x.Observer.Decided(d)
		if x.Rights.Enforced() {
			return "", refusal(codeForbidden, "%s", d.Message)
		}
	}
	physical, ours := x.subjects.Physical(logical)
	if !ours {
		return "", x.refuse("namespace.subject", codeSubjectNotFound, "Subject '%.300s' not found.", logical)
	}
	x.used[physical] = logical
	return physical, nil
}

// may reports whether the client has an operation on a subject. That of a topic goes with the topic.
func (x *exchange) may(operation access.Operation, logical string) bool {
	if topic, _ := topicOf(logical); topic != "" {
		return x.Rights.Allows(operation, access.Topic, topic)
	}
	return x.Rights.Allows(operation, access.Subject, logical)
}

// visible returns the logical name of a subject that the client may see in a reply.
func (x *exchange) visible(physical string) (string, bool) {
	logical, ours := x.subjects.Logical(physical)
	return logical, ours && (!x.Rights.Enforced() || x.may(access.Describe, logical))
}

// mappedCall builds the request to the registry from the route, so that nothing else of the client's path reaches it.
func (x *exchange) mappedCall() call {
	method, pattern, _ := strings.Cut(x.route.pattern, " /")
	mapped := call{method: method, path: strings.Split(pattern, "/"), query: url.Values{}}
	for i, element := range mapped.path {
		if element == "{subject}" {
			mapped.path[i] = x.physical
		} else if element[0] == '{' {
			mapped.path[i] = x.request.PathValue(strings.Trim(element, "{}"))
		}
	}
	for name, values := range x.request.URL.Query() {
		if slices.Contains(passedParameters, name) {
			mapped.query[name] = values
		}
	}
	return mapped
}

// relay serves a route whose reply holds no subject and no id.
func relay(x *exchange) ([]byte, error) { return x.client.read(x.ctx, x.upstream) }

// decodeBody reads the client's JSON. What goes upstream is encoded again from what was understood, so that the
// registry cannot read it in another way.
func decodeBody[T any](x *exchange) (body T, err error) {
	err = json.NewDecoder(x.request.Body).Decode(&body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, refusal(http.StatusRequestEntityTooLarge, "the request is over %d MiB", maxBody>>20)
	} else if err != nil {
		return body, refusal(http.StatusBadRequest, "the request is not the JSON that this route takes: %v", err)
	}
	return body, nil
}

// send asks the registry with a body, and decodes the answer.
func send[Answer, Body any](x *exchange, ask call, body Body) (Answer, error) {
	ask.body, _ = json.Marshal(body) // it was decoded from JSON
	return fetch[Answer](x.ctx, x.client, ask)
}

func (x *exchange) decision(kind event.DecisionKind, outcome event.Outcome) event.Decision {
	return event.Decision{
		Kind: kind, Outcome: outcome, Client: x.Client, API: x.route.api, Resource: "subject", Logical: x.logical, Physical: x.physical,
	}
}

// refuse reports a violation of one of the namespace's own rules, and returns its answer.
func (x *exchange) refuse(rule string, code int, format string, args ...any) error {
	answer := refusal(code, format, args...)
	d := x.decision(event.Violation, event.Refused)
	d.Rule, d.Message = rule, answer.Message
	x.Observer.Decided(d)
	return answer
}

func (x *exchange) answer(w http.ResponseWriter, body []byte, err error) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err != nil {
		failure, answered := errors.AsType[*apiError](err)
		if !answered {
			x.Failed(err)
			failure = refusal(http.StatusServiceUnavailable, "the gateway could not ask the schema registry; try again")
		}
		if failure.upstream {
			failure.Message = x.logicalText(failure.Message)
		}
		body, _ = json.Marshal(failure)
		w.WriteHeader(failure.status)
	}
	_, _ = w.Write(body) // it fails only if the client has gone
}

// word is what may be a subject in a registry's message.
var word = regexp.MustCompile(`[^\s'"=,:;(){}\[\]]*[^\s'"=,:;(){}\[\].]`)

// logicalText maps the namespace's subjects in a registry's message. One that the request used may hold any character.
func (x *exchange) logicalText(text string) string {
	var pairs []string
	for _, physical := range slices.SortedFunc(maps.Keys(x.used), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, physical, x.used[physical])
	}
	for _, physical := range word.FindAllString(text, -1) {
		if logical, ours := x.subjects.Logical(physical); ours && logical != physical {
			pairs = append(pairs, physical, logical)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
