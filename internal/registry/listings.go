package registry

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// The gateway filters and pages listings itself, because registries differ: Karapace ignores subjectPrefix.

// listing is the request for everything that may be the namespace's.
func (x *exchange) listing() call {
	ask := x.upstream
	if prefix := x.Namespace.Topics.Pattern().Prefix; prefix != "" && !x.Namespace.Topics.HasAliases() {
		ask.query.Set("subjectPrefix", prefix)
	}
	return ask
}

// listed returns the logical name of a subject that belongs in the client's listing.
func (x *exchange) listed(physical string) (string, bool) {
	logical, visible := x.visible(physical)
	prefix := strings.TrimPrefix(x.request.URL.Query().Get("subjectPrefix"), ":*:") // which means any context
	return logical, visible && strings.HasPrefix(logical, prefix)
}

// answerPage applies the request's offset and limit.
func answerPage[T any](x *exchange, all []T, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	query := x.request.URL.Query()
	offset, _ := strconv.Atoi(query.Get("offset"))
	all = all[min(max(offset, 0), len(all)):]
	if limit, _ := strconv.Atoi(query.Get("limit")); limit > 0 {
		all = all[:min(limit, len(all))]
	}
	return json.Marshal(all)
}

func listSubjects(x *exchange) ([]byte, error) {
	subjects, err := list(x.ctx, x.client, x.listing(), func(subject *string) (listed bool) {
		*subject, listed = x.listed(*subject)
		return listed
	})
	return answerPage(x, subjects, err)
}

func listSchemas(x *exchange) ([]byte, error) {
	x.upstream.paged = true
	schemas, err := list(x.ctx, x.client, x.listing(), func(s *schema) (listed bool) {
		if s.Subject, listed = x.listed(s.Subject); listed {
			x.mapReferences(s, subjectVersion{s.Subject, s.Version})
		}
		return listed
	})
	return answerPage(x, schemas, err)
}

// listReferrers leaves out the ids of other namespaces' schemas.
func listReferrers(x *exchange) ([]byte, error) {
	x.upstream.paged = true
	ids, err := list(x.ctx, x.client, x.upstream, func(*int) bool { return true })
	if err != nil {
		return nil, err
	}
	own := []int{}
	for _, id := range ids {
		if _, err := x.usesOf(id, withDeleted()); err == nil {
			own = append(own, id)
		} else if !errors.Is(err, errNoSchema) {
			return nil, err
		}
	}
	return answerPage(x, own, nil)
}
