package activity

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxClients and MaxUses bound one namespace. See makeRoom.
	MaxClients = 5_000
	MaxUses    = 50_000
	// MaxText is where a peer's text is cut off. No topic's name is longer.
	MaxText = 255

	millisPerDay = 24 * 60 * 60 * 1000
)

// Recorder records one namespace's activity on one replica. It is safe for concurrent use.
type Recorder struct {
	mu            sync.RWMutex
	began, forgot time.Time
	meters        map[Client]*Meter
	uses          int               // over all meters
	texts         map[string]string // see intern
	days          map[int64]*day    // by days since 1970
	changed       atomic.Bool       // see TakeChanged
}

type day struct{ in, out, stored, partitions atomic.Int64 }

// Meter records one client's activity. Its methods allocate only for an action that is new. Nil records nothing.
type Meter struct {
	recorder *Recorder
	span
	in, out atomic.Int64
	uses    counters // under the recorder's lock
	// foldsInto is set when the meter is dropped, to the client that takes over what it holds.
	foldsInto atomic.Pointer[Client]
}

// Counter records one action of one client.
type Counter struct {
	action Action
	span
	bytes           atomic.Int64
	lastUncommitted atomic.Int64 // in Unix seconds
}

// TouchUncommitted notes that the action is a read with the isolation level read_uncommitted.
func (c *Counter) TouchUncommitted(now time.Time) { raise(&c.lastUncommitted, now.Unix()) }

func (c *Counter) use() Use {
	u := Use{Action: c.action, Seen: c.seen(), Bytes: c.bytes.Load()}
	if last := c.lastUncommitted.Load(); last > 0 {
		u.LastUncommitted = time.Unix(last, 0).UTC()
	}
	return u
}

func (c *Counter) add(u Use) {
	c.extend(u.First.UnixMilli(), u.Last.UnixMilli())
	c.bytes.Add(u.Bytes)
	c.TouchUncommitted(u.LastUncommitted)
}

// span is Seen in Unix milliseconds.
type span struct{ first, last atomic.Int64 }

// Touch notes that it has happened again.
func (s *span) Touch(now time.Time) { s.extend(now.UnixMilli(), now.UnixMilli()) }

// extend widens the span to include first and last.
func (s *span) extend(first, last int64) {
	if known := s.first.Load(); known == 0 || first < known {
		s.first.Store(first)
	}
	raise(&s.last, last)
}

// raise makes v at least n. Of two callers at once either may win, which is close enough for times and samples.
func raise(v *atomic.Int64, n int64) {
	if n > v.Load() {
		v.Store(n)
	}
}

func (s *span) seen() Seen {
	return Seen{time.Unix(s.first.Load()/1000, 0).UTC(), time.Unix(s.last.Load()/1000, 0).UTC()}
}

// NewRecorder starts watching a namespace.
func NewRecorder(now time.Time) *Recorder {
	return &Recorder{began: now.UTC().Truncate(time.Second), meters: map[Client]*Meter{}, texts: map[string]string{}, days: map[int64]*day{}}
}

// Meter returns a client's meter. The caller keeps it until it is Dropped.
func (r *Recorder) Meter(c Client, now time.Time) *Meter {
	for _, text := range []*string{&c.Principal, &c.ID, &c.Software, &c.Version} {
		*text = clip(*text)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.makeRoom()
	m := r.meter(c)
	m.Touch(now)
	return m
}

func clip(text string) string { return text[:min(len(text), MaxText)] }

// intern returns the one copy that is kept of a text which many clients have. It needs the write lock, as meter and
// counter do.
func (r *Recorder) intern(text string) string {
	if _, known := r.texts[text]; !known {
		text = strings.Clone(text)
		r.texts[text] = text
	}
	return r.texts[text]
}

func (r *Recorder) meter(c Client) *Meter {
	if r.meters[c] == nil {
		c.Principal, c.ID, c.Software, c.Version = r.intern(c.Principal), strings.Clone(c.ID), r.intern(c.Software), r.intern(c.Version)
		r.meters[c] = &Meter{recorder: r}
		r.changed.Store(true)
	}
	return r.meters[c]
}

func (m *Meter) counter(a Action) *Counter {
	c := m.uses.find(a)
	if c == nil {
		c = &Counter{action: Action{a.Operation, a.Type, m.recorder.intern(a.Name)}}
		m.uses.add(c)
		m.recorder.uses++
		m.recorder.changed.Store(true)
	}
	return c
}

// Dropped reports whether the meter has made room for others, and records nothing more.
func (m *Meter) Dropped() bool { return m.foldsInto.Load() != nil }

// Use records an action, with the bytes of its records. It returns the action's counter, or nil. It does not keep the name.
func (m *Meter) Use(a Action, bytes int, now time.Time) *Counter {
	if m == nil {
		return nil
	}
	r := m.recorder
	a.Name = clip(a.Name)
	r.mu.RLock()
	c := m.uses.find(a)
	r.mu.RUnlock()
	if c == nil {
		return m.firstUse(a, bytes, now)
	}
	c.Touch(now)
	m.Add(c, bytes)
	return c
}

func (m *Meter) firstUse(a Action, bytes int, now time.Time) *Counter {
	r := m.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	r.makeRoom()
	if m.Dropped() {
		m = r.meter(*m.foldsInto.Load())
		m.Touch(now)
	}
	c := m.counter(a)
	c.Touch(now)
	m.Add(c, bytes)
	return c
}

// Add counts more bytes of records for one of the meter's counters, which may be nil.
func (m *Meter) Add(c *Counter, bytes int) {
	if c != nil && bytes > 0 {
		c.bytes.Add(int64(bytes))
		m.Changed()
	}
}

// Changed says that the client's figures are worth publishing at once, as when it has left.
func (m *Meter) Changed() {
	if m != nil && !m.recorder.changed.Load() {
		m.recorder.changed.Store(true)
	}
}

// Transferred counts the bytes of a request and its reply.
func (m *Meter) Transferred(in, out int, now time.Time) {
	m.Touch(now)
	m.in.Add(int64(in))
	m.out.Add(int64(out))
	today := m.recorder.day(now)
	today.in.Add(int64(in))
	today.out.Add(int64(out))
}

func (r *Recorder) day(at time.Time) *day {
	number := at.UnixMilli() / millisPerDay
	r.mu.RLock()
	d := r.days[number]
	r.mu.RUnlock()
	if d != nil {
		return d
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.days[number] == nil {
		r.days[number] = new(day)
	}
	return r.days[number]
}

// Sampled records what the brokers hold for the namespace now.
func (r *Recorder) Sampled(stored, partitions int64, now time.Time) {
	today := r.day(now)
	raise(&today.stored, stored)
	raise(&today.partitions, partitions)
}

// TakeChanged reports whether, since the last call, a client has come or gone, done something new, or moved records.
// One that only stays connected changes nothing.
func (r *Recorder) TakeChanged() bool { return r.changed.Swap(false) }

// Usage is Summary without the clients.
func (r *Recorder) Usage(now time.Time) Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := Summary{Began: r.began, Forgot: r.forgot}
	for _, number := range slices.Sorted(maps.Keys(r.days)) {
		d, start := r.days[number], time.UnixMilli(number*millisPerDay).UTC()
		if now.Sub(start) > Retention {
			delete(r.days, number)
			continue
		}
		s.Days = append(s.Days, Day{start.Format(time.DateOnly), d.in.Load(), d.out.Load(), d.stored.Load(), d.partitions.Load()})
	}
	return s
}

// Summary returns all that has been recorded within Retention.
func (r *Recorder) Summary(now time.Time) Summary {
	s, oldest := r.Usage(now), now.Add(-Retention).UnixMilli()
	r.mu.RLock()
	for client, m := range r.meters {
		if m.last.Load() < oldest {
			continue
		}
		c := ClientActivity{Client: client, Seen: m.seen(), In: m.in.Load(), Out: m.out.Load(), Uses: make([]Use, 0, len(m.uses.all))}
		for _, counter := range m.uses.all {
			if counter.last.Load() >= oldest {
				c.Uses = append(c.Uses, counter.use())
			}
		}
		s.Clients = append(s.Clients, c)
	}
	r.mu.RUnlock()
	s.sort()
	return s
}

// add adds a summary to a recorder that nobody else uses yet.
func (r *Recorder) add(s Summary) {
	if r.began.IsZero() || !s.Began.IsZero() && s.Began.Before(r.began) {
		r.began = s.Began
	}
	if s.Forgot.After(r.forgot) {
		r.forgot = s.Forgot
	}
	for _, d := range s.Days {
		if date, err := time.Parse(time.DateOnly, d.Date); err == nil {
			r.day(date).in.Add(d.In)
			r.day(date).out.Add(d.Out)
			r.Sampled(d.Stored, d.Partitions, date)
		}
	}
	for _, c := range s.Clients {
		r.makeRoom()
		m := r.meter(c.Client)
		m.extend(c.First.UnixMilli(), c.Last.UnixMilli())
		m.in.Add(c.In)
		m.out.Add(c.Out)
		for _, u := range c.Uses {
			m.counter(u.Action).add(u)
		}
	}
}
