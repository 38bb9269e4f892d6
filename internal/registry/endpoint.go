package registry

import (
	"context"
	"encoding/json"
	"errors"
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
)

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
		return nil, x.refuse(event.RuleScope, codeForbidden, "the global config and mode are all namespaces'; set them on a subject")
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
