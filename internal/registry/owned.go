package registry

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/topicwarden/topicwarden/naming"
)

// Owned lists the physical subjects that a topic pattern owns, those that are deleted but not for good among them.
func (c *Client) Owned(ctx context.Context, pattern naming.Pattern) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	topics, err := naming.NewMapper(naming.Spec{Kind: naming.Topic, Pattern: pattern, Require: true})
	if err != nil {
		return nil, err
	}
	own := subjectsOf(topics)
	subjects, err := list(ctx, c, get(withDeleted(), "subjects"), func(subject *string) bool {
		_, owned := own.Logical(*subject)
		return owned
	})
	slices.Sort(subjects)
	return subjects, err
}

// Probe makes one listing, to see that the registry is one and takes the gateway's login.
func (c *Client) Probe(ctx context.Context) error {
	_, err := list(ctx, c, get(nil, "subjects"), func(*string) bool { return false })
	return err
}

// Delete deletes physical subjects for good, and returns the registry's answer for each. One that others refer to is tried
// again after them. An error means that the registry could not be asked.
func (c *Client) Delete(ctx context.Context, subjects []string) (map[string]error, error) {
	answers := map[string]error{}
	for len(subjects) > 0 {
		var referenced []string
		for _, subject := range subjects {
			err := c.deleteSubject(ctx, subject)
			if isUnanswered(err) {
				return nil, err
			}
			if answers[subject] = err; hasCode(err, codeReferenced) {
				referenced = append(referenced, subject)
			}
		}
		if len(referenced) == len(subjects) && !c.deleteVersions(ctx, referenced) {
			break
		}
		subjects = referenced
	}
	return answers, nil
}

func (c *Client) deleteSubject(ctx context.Context, subject string) error {
	// A read-only mode would refuse the deletion, and an alias in the config would pass it to another subject.
	for _, kind := range []string{"mode", "config"} {
		if err := c.remove(ctx, nil, kind, subject); isUnanswered(err) { // most subjects have neither
			return err
		}
	}
	if err := c.removeForGood(ctx, "subjects", subject); !hasCode(err, codeSubjectNotFound) {
		return err
	}
	return nil
}

// deleteVersions deletes the subjects' versions that nothing refers to, and reports whether there were any. That frees
// subjects which refer to each other, since their versions cannot.
func (c *Client) deleteVersions(ctx context.Context, subjects []string) (deleted bool) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	for _, subject := range subjects {
		versions, _ := fetch[[]int](ctx, c, get(withDeleted(), "subjects", subject, "versions")) // on a failure, it stays refused
		for _, version := range slices.Backward(versions) {
			deleted = c.removeForGood(ctx, "subjects", subject, "versions", strconv.Itoa(version)) == nil || deleted
		}
	}
	return deleted
}

// removeForGood takes both steps of deleting a subject or a version. The first may have been taken before.
func (c *Client) removeForGood(ctx context.Context, path ...string) error {
	err := c.remove(ctx, nil, path...)
	if err == nil || isNotFound(err) {
		return c.remove(ctx, url.Values{"permanent": {"true"}}, path...)
	}
	return err
}

func (c *Client) remove(ctx context.Context, query url.Values, path ...string) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	_, err := c.read(ctx, call{method: http.MethodDelete, path: path, query: query})
	return err
}
