package event

import "time"

// Nobody is the Observer of a server that has none. Tests embed it to hear only some events.
type Nobody struct{}

// Attach does nothing.
func (Nobody) Attach(Gateway) {}

// Reloaded does nothing.
func (Nobody) Reloaded(error) {}

// Accepted does nothing.
func (Nobody) Accepted(string) {}

// Closed does nothing.
func (Nobody) Closed(Close) {}

// Decided does nothing.
func (Nobody) Decided(Decision) {}

// Traffic returns a meter that counts nothing.
func (Nobody) Traffic(string) Traffic { return unmetered{} }

type unmetered struct{}

func (unmetered) Request(Request)                {}
func (unmetered) Throttled(int16, time.Duration) {}
func (unmetered) Topic(string, int32) Spread     { return unmetered{} }
func (unmetered) Wrote(int32, int, int)          {}
