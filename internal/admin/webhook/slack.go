package webhook

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/topicwarden/topicwarden/internal/admin/trail"
	"github.com/topicwarden/topicwarden/internal/event"
)

// slackMessage is the body of a Slack incoming webhook.
type slackMessage struct {
	Text        string `json:"text"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

func newSlackMessage(batch []*trail.Entry) slackMessage {
	paragraphs := make([]string, len(batch))
	for i, e := range batch {
		paragraphs[i] = slackParagraph(e)
	}
	return slackMessage{Text: strings.Join(paragraphs, "\n\n")}
}

func slackParagraph(e *trail.Entry) string {
	var b strings.Builder
	part := func(lead, text string) {
		if text != "" {
			b.WriteString(lead + slackCode(text))
		}
	}
	b.WriteString("*" + headline(e) + "*")
	if e.Repeat {
		fmt.Fprintf(&b, " (%d more)", e.Count)
	}
	if e.Folded {
		fmt.Fprintf(&b, " (%d more, too many to list)", e.Count)
	}
	part(" in ", e.Namespace)
	part(": ", e.API)
	part(" of "+strings.ReplaceAll(e.Resource, "_", " ")+" ", e.Logical)
	part(" by ", e.Principal)
	part(", client ", e.ClientID)
	part(" at ", e.Address)
	part("\n", e.Message)
	if e.Folded {
		part("\nRule ", e.Rule)
	}
	return b.String()
}

func headline(e *trail.Entry) string {
	switch {
	case e.Kind == event.FailedLogin:
		return "Failed login"
	case e.Kind == event.Reload:
		return "Reload " + string(e.Outcome)
	case e.Kind == event.TopicChange:
		return "Topic changed"
	case e.Kind == event.GroupChange:
		return "Group changed"
	case e.Kind == event.ACLChange:
		return "ACL changed"
	case e.Kind == event.SchemaChange:
		return "Schema changed"
	case e.Kind == event.Override:
		return "Plan override"
	case e.Outcome == event.Audited:
		return "Violation let through"
	default:
		return "Refused"
	}
}

// slackCode shows text as it is. Escaping &, < and > stops mentions and links; the code span stops emphasis and
// emoji. Slack has no escape for what would end the span, so those characters are replaced.
func slackCode(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '`':
			return '\''
		case !unicode.IsPrint(r):
			return ' '
		}
		return r
	}, text)
	return "`" + strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text) + "`"
}
