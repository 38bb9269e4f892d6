package event

import "time"

// NopObserver is the Observer of a server that has none. Tests embed it to hear only some events.
type NopObserver struct{}

// Attach does nothing.
func (NopObserver) Attach(Gateway) {}

// Reloaded does nothing.
func (NopObserver) Reloaded(error) {}

// Accepted does nothing.
func (NopObserver) Accepted(string) {}

// Closed does nothing.
func (NopObserver) Closed(Close) {}

// Decided does nothing.
func (NopObserver) Decided(Decision) {}

// Traffic returns a meter that counts nothing.
func (NopObserver) Traffic(string) Traffic { return unmetered{} }

type unmetered struct{}

func (unmetered) Request(Request)                {}
func (unmetered) Throttled(int16, time.Duration) {}
func (unmetered) Topic(string, int32) TopicMeter { return unmetered{} }
func (unmetered) Wrote(int32, int, int)          {}
