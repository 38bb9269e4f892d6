package registry

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
)

// schema is all that the gateway passes of a schema, in either direction.
type schema struct {
	Subject    string          `json:"subject,omitempty"`
	Version    int             `json:"version,omitempty"`
	ID         *int            `json:"id,omitempty"`
	GUID       string          `json:"guid,omitempty"`
	Type       string          `json:"schemaType,omitempty"`
	Text       *string         `json:"schema,omitempty"`
	References []reference     `json:"references,omitempty"`
	Metadata   json.RawMessage `json:"metadata,omitempty"`
	RuleSet    json.RawMessage `json:"ruleSet,omitempty"`
	Tags       json.RawMessage `json:"schemaTags,omitempty"`
	AddTags    json.RawMessage `json:"schemaTagsToAdd,omitempty"`
	RemoveTags json.RawMessage `json:"schemaTagsToRemove,omitempty"`
	KeepTags   json.RawMessage `json:"propagateSchemaTags,omitempty"`
	Time       json.RawMessage `json:"ts,omitempty"`
	Deleted    json.RawMessage `json:"deleted,omitempty"`
}

type reference struct {
	Name string `json:"name"`
	subjectVersion
}

type subjectVersion struct {
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// referencePath is the name under which a namespace sees a subject of someone else's that a lent schema refers to. So
// orders-value~3~0 is the first reference of version 3, and orders-value~3~0~1 the second reference of that. The name
// says how to check it, and nothing needs to be remembered.
var referencePath = regexp.MustCompile(`^([\w.-]+-(?:key|value))~(\d{1,10})((?:~\d{1,4}){1,32})$`)

// withDeleted finds versions that are deleted but not for good, since records still carry their ids.
func withDeleted() url.Values { return url.Values{"deleted": {"true"}} }

// followReferences returns the physical subject of a referencePath, of which only the version that is referred to is served.
func (x *exchange) followReferences() (string, error) {
	notFound := refusal(codeSubjectNotFound, "Subject '%s' not found.", x.logical)
	parts := referencePath.FindStringSubmatch(x.logical)
	physical, err := x.physicalSubject(parts[1], access.Describe)
	if err != nil {
		return "", err
	}
	if !x.subjects.IsLent(parts[1]) {
		return "", notFound
	}
	version := parts[2]
	owner := x.Snapshot.Owner(x.Namespace.Cluster, naming.Topic, ownedName(physical))
	for step := range strings.SplitSeq(parts[3][1:], "~") {
		from, err := fetch[schema](x.ctx, x.client, get(withDeleted(), "subjects", physical, "versions", version))
		if err != nil {
			return "", err
		}
		index, _ := strconv.Atoi(step) // the pattern allows only a few digits
		if index >= len(from.References) {
			return "", notFound
		}
		physical, version = from.References[index].Subject, strconv.Itoa(from.References[index].Version)
		x.used[physical] = x.logical
		// Apicurio gives a schema the references of the first one with its text, which may be a third namespace's.
		if owner != nil {
			if _, ours := NewSubjects(x.Snapshot, owner).Logical(physical); !ours {
				return "", notFound
			}
		}
	}
	if asked := x.request.PathValue("version"); asked != version {
		return "", notFound
	}
	return physical, nil
}

// mapReferences gives a schema's references their logical names. The schema is that version of a logical subject.
func (x *exchange) mapReferences(s *schema, of subjectVersion) {
	base := fmt.Sprintf("%s~%d", of.Subject, of.Version)
	if referencePath.MatchString(of.Subject) {
		base = of.Subject
	}
	for i := range s.References {
		logical, ours := x.subjects.Logical(s.References[i].Subject)
		if !ours {
			logical = fmt.Sprintf("%s~%d", base, i)
		}
		s.References[i].Subject = logical
	}
}

// answerSchema maps the registry's answer about the path's subject.
func (x *exchange) answerSchema(s schema, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	of := subjectVersion{x.logical, s.Version}
	if s.Subject != "" && s.Subject != x.physical { // the registry has followed a subject's alias
		var visible bool
		if of.Subject, visible = x.visible(s.Subject); !visible {
			return nil, refusal(codeSubjectNotFound, "Subject '%s' not found.", x.logical)
		}
	}
	if s.Subject != "" {
		s.Subject = of.Subject
	}
	x.mapReferences(&s, of)
	return json.Marshal(s)
}

// getVersion serves one version of the path's subject.
func getVersion(x *exchange) ([]byte, error) {
	return x.answerSchema(fetch[schema](x.ctx, x.client, x.upstream))
}

// readSchema reads the client's schema, and maps its references.
func (x *exchange) readSchema() (schema, error) {
	s, err := decodeBody[schema](x)
	if err != nil {
		return s, err
	}
	if x.route.needs == access.Write && (s.ID != nil && *s.ID >= 0 || s.GUID != "") {
		return s, x.refuse(event.RuleScope, codeNotPermitted, "ids are all namespaces', so a schema cannot be imported with one")
	}
	s.Subject, s.ID, s.GUID = "", nil, ""
	for i := range s.References {
		if s.References[i].Subject, err = x.physicalSubject(s.References[i].Subject, access.Describe); err != nil {
			return s, err
		}
	}
	return s, nil
}

func lookUpSchema(x *exchange) ([]byte, error) {
	s, err := x.readSchema()
	if err != nil {
		return nil, err
	}
	return x.answerSchema(send[schema](x, x.upstream, s))
}

// registerSchema looks the schema up first, since a producer registers its schema whenever it starts. Finding it is no
// change, so that works behind a fence and under a lent subject too.
func registerSchema(x *exchange) ([]byte, error) {
	s, err := x.readSchema()
	if err != nil {
		return nil, err
	}
	lookUp := x.upstream
	lookUp.path = []string{"subjects", x.physical}
	found, err := send[schema](x, lookUp, s)
	if x.subjects.IsLent(x.logical) || err == nil && x.isFenced() {
		x.unchanged = true
		return x.answerSchema(found, err)
	}
	if err := x.mayChange(x.logical); err != nil {
		return nil, err
	}
	for _, r := range s.References { // referring to a lent subject would keep its owner from deleting it
		logical, _ := x.subjects.Logical(r.Subject)
		if err := x.mayChange(logical); err != nil {
			return nil, err
		}
	}
	// The registry has the last word, since a subject's default metadata or rules can make a known schema a new version.
	registered, err := send[schema](x, x.upstream, s)
	if registered.ID != nil {
		x.detail, x.unchanged = fmt.Sprint("with id ", *registered.ID), found.ID != nil && *found.ID == *registered.ID
	}
	return x.answerSchema(registered, err)
}

func checkCompatibility(x *exchange) ([]byte, error) {
	s, err := x.readSchema()
	if err != nil {
		return nil, err
	}
	verdict, err := send[struct {
		Compatible bool     `json:"is_compatible"`
		Messages   []string `json:"messages,omitempty"`
	}](x, x.upstream, s)
	if err != nil {
		return nil, err
	}
	for i, message := range verdict.Messages {
		verdict.Messages[i] = x.logicalText(message)
	}
	return json.Marshal(verdict)
}

// errNoSchema is the same for an id that does not exist and for another namespace's.
var errNoSchema = refusal(codeSchemaNotFound, "Schema not found")

// usesOf returns the versions, under the logical subjects that the client may see, that have a schema id.
func (x *exchange) usesOf(id int, query url.Values) ([]subjectVersion, error) {
	uses, err := list(x.ctx, x.client, get(query, "schemas", "ids", strconv.Itoa(id), "versions"), func(use *subjectVersion) (visible bool) {
		use.Subject, visible = x.visible(use.Subject)
		return visible
	})
	if hasCode(err, codeSchemaNotFound) || err == nil && len(uses) == 0 {
		return nil, errNoSchema
	}
	return uses, err
}

// pathID returns the id that the path gives, or that its GUID has.
func (x *exchange) pathID() (int, error) {
	if guid := x.request.PathValue("guid"); guid != "" {
		return x.client.idOfGUID(x.ctx, guid)
	}
	id, err := strconv.ParseUint(x.request.PathValue("id"), 10, 31)
	if err != nil {
		return 0, errNoSchema
	}
	return int(id), nil
}

// getSchema serves a schema by its id, if one of its subjects is the namespace's. It asks only what every registry answers.
func getSchema(x *exchange) ([]byte, error) {
	id, err := x.pathID()
	if err != nil {
		return nil, err
	}
	part, query := x.request.PathValue("part"), withDeleted()
	if part == "versions" || part == "subjects" {
		query = x.upstream.query
	}
	uses, err := x.usesOf(id, query)
	if err != nil {
		return nil, err
	}
	switch part {
	case "versions":
		return answerPage(x, uses, nil)
	case "subjects":
		var subjects []string
		for _, use := range uses {
			subjects = append(subjects, use.Subject)
		}
		return answerPage(x, slices.Compact(slices.Sorted(slices.Values(subjects))), nil)
	case "", "schema":
	default:
		return nil, errNoRoute
	}
	s, err := fetch[schema](x.ctx, x.client, get(x.upstream.query, "schemas", "ids", strconv.Itoa(id)))
	switch {
	case err != nil:
		return nil, err
	case part == "schema" && s.Text != nil:
		return []byte(*s.Text), nil
	}
	of := uses[max(slices.IndexFunc(uses, func(use subjectVersion) bool { return x.subjects.IsLent(use.Subject) }), 0)]
	if s.Subject != "" { // that of whoever registered it first, as are the version and the time
		s.Subject, s.Version, s.Time, s.Deleted = of.Subject, of.Version, nil, nil
	}
	x.mapReferences(&s, of)
	return json.Marshal(s)
}

func getIDsOfGUID(x *exchange) ([]byte, error) {
	id, err := x.pathID()
	if err == nil {
		_, err = x.usesOf(id, withDeleted())
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal([]contextID{{defaultContext, id}})
}
