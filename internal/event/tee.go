package event

import "time"

// Tee returns an Observer that passes every event to a and then to b.
func Tee(a, b Observer) Observer {
	if _, nop := a.(NopObserver); nop {
		return b
	}
	return tee{a, b}
}

type tee struct{ a, b Observer }

func (t tee) Attach(g Gateway) {
	t.a.Attach(g)
	t.b.Attach(g)
}

func (t tee) Reloaded(err error) {
	t.a.Reloaded(err)
	t.b.Reloaded(err)
}

func (t tee) Accepted(listener string) {
	t.a.Accepted(listener)
	t.b.Accepted(listener)
}

func (t tee) Closed(c Close) {
	t.a.Closed(c)
	t.b.Closed(c)
}

func (t tee) Decided(d Decision) {
	t.a.Decided(d)
	t.b.Decided(d)
}

func (t tee) Traffic(namespace string) Traffic {
	return teeTraffic{t.a.Traffic(namespace), t.b.Traffic(namespace)}
}

type teeTraffic struct{ a, b Traffic }

func (t teeTraffic) Request(r Request) {
	t.a.Request(r)
	t.b.Request(r)
}

func (t teeTraffic) Throttled(key int16, pause time.Duration) {
	t.a.Throttled(key, pause)
	t.b.Throttled(key, pause)
}

func (t teeTraffic) Topic(name string, partitions int32) TopicMeter {
	return teeTopic{t.a.Topic(name, partitions), t.b.Topic(name, partitions)}
}

type teeTopic struct{ a, b TopicMeter }

func (t teeTopic) Wrote(partition int32, records, bytes int) {
	t.a.Wrote(partition, records, bytes)
	t.b.Wrote(partition, records, bytes)
}
