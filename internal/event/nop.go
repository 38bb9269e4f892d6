package event

import "time"

// NopObserver is the Observer of a server that has none. Tests embed it to handle only some events.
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
func (NopObserver) Traffic(string) Traffic { return nopMeter{} }

type nopMeter struct{}

func (nopMeter) Request(Request)                {}
func (nopMeter) Throttled(int16, time.Duration) {}
func (nopMeter) Topic(string, int32) TopicMeter { return nopMeter{} }
func (nopMeter) Wrote(int32, int, int)          {}
