package proxy

import (
	"fmt"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/glob"
)

// noteClientID keeps the latest request's client id where a reload can read it.
func (c *conn) noteClientID() {
	if known := c.clientID.Load(); known == nil || *known != c.session.Client.ID {
		c.clientID.Store(new(c.session.Client.ID))
	}
}

// checkClientID fails if the namespace blocks the connection's client id. Any goroutine may call it. Package auth
// refuses blocked principals.
func (c *conn) checkClientID(ns *api.Namespace) error {
	id := c.clientID.Load()
	if id == nil || !glob.Any(ns.Config().Blocked.ClientIDs, *id) {
		return nil
	}
	return event.Fail(event.Blocked, fmt.Errorf("client id %.300q is blocked", *id))
}

// refuseBlockedClientID is checkClientID for the handler, and reports the refusal.
func (c *conn) refuseBlockedClientID() error {
	err := c.checkClientID(c.namespace.Load())
	if err != nil {
		c.reportRefusedConn("blocked.client_ids", err)
	}
	return err
}

func (c *conn) reportRefusedConn(rule string, err error) {
	c.server.events.Decided(event.Decision{Kind: event.Violation, Outcome: event.Refused, Client: c.session.Client, Rule: rule, Message: err.Error()})
}
