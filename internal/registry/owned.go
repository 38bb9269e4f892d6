package registry

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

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
			if _, answered := errors.AsType[*apiError](err); err != nil && !answered {
				return nil, err
			}
			if answers[subject] = err; hasCode(err, codeReferenced) {
				referenced = append(referenced, subject)
			}
		}
		if len(referenced) == len(subjects) {
			break
		}
		subjects = referenced
	}
	return answers, nil
}

func (c *Client) deleteSubject(ctx context.Context, subject string) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	remove := func(kind string, query url.Values) error {
		_, err := c.read(ctx, call{method: http.MethodDelete, path: []string{kind, subject}, query: query})
		return err
	}
	// A read-only mode would refuse the deletion, and an alias in the config would pass it to another subject.
	for _, kind := range []string{"mode", "config"} {
		err := remove(kind, nil)
		if _, answered := errors.AsType[*apiError](err); err != nil && !answered { // most subjects have neither
			return err
		}
	}
	err := remove("subjects", nil)
	if err == nil || hasCode(err, codeSoftDeleted) || hasCode(err, codeSubjectNotFound) {
		err = remove("subjects", url.Values{"permanent": {"true"}})
	}
	if hasCode(err, codeSubjectNotFound) {
		return nil
	}
	return err
}
