package activity

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/access"
)

// makeRoom keeps the recorder within its bounds. It first folds the quieter half of the clients into their principals,
// which loses no evidence of what is used, so random client ids cost nothing but detail. Only if that is not enough
// does it forget. The caller holds the write lock.
func (r *Recorder) makeRoom() {
	if len(r.meters) < MaxClients && r.uses < MaxUses {
		return
	}
	r.texts = map[string]string{} // or it would keep those of all that is dropped
	clients := r.quietestFirst()
	for _, c := range clients[:len(clients)/2] {
		if !c.Folded {
			r.fold(c)
		}
	}
	if len(r.meters) > MaxClients*3/4 { // they are so many principals
		for _, c := range r.quietestFirst()[:len(r.meters)-MaxClients/2] {
			m := r.drop(c)
			m.uses = counters{}
			r.forget(m.last.Load())
		}
	}
	if r.uses > MaxUses*3/4 {
		r.forgetUses(r.uses - MaxUses/2)
	}
}

// quietestFirst returns the clients, starting with the one that was seen longest ago.
func (r *Recorder) quietestFirst() []Client {
	type quiet struct {
		Client
		last int64 // copied, since it goes on changing
	}
	all := make([]quiet, 0, len(r.meters))
	for c, m := range r.meters {
		all = append(all, quiet{c, m.last.Load()})
	}
	slices.SortFunc(all, func(a, b quiet) int { return cmp.Compare(a.last, b.last) })
	clients := make([]Client, len(all))
	for i := range all {
		clients[i] = all[i].Client
	}
	return clients
}

// drop takes a client's meter out of the recorder, and returns it with what it held.
func (r *Recorder) drop(c Client) *Meter {
	m := r.meters[c]
	delete(r.meters, c)
	r.uses -= len(m.uses.all)
	m.foldsInto.Store(&Client{Principal: c.Principal, Folded: true})
	return m
}

// fold adds a client's figures to the one meter that stands for its principal's other clients, and drops its own.
func (r *Recorder) fold(c Client) {
	from := r.drop(c)
	to := r.meter(*from.foldsInto.Load())
	to.extend(from.first.Load(), from.last.Load())
	to.in.Add(from.in.Load())
	to.out.Add(from.out.Load())
	for _, counter := range from.uses.all {
		to.counter(counter.action).add(counter.use())
	}
	from.uses = counters{} // a connection that is idle may keep the meter for long
}

// forget notes that something which last happened then, in Unix milliseconds, is no longer known.
func (r *Recorder) forget(last int64) {
	if at := time.UnixMilli(last).UTC(); last > 0 && at.After(r.forgot) {
		r.forgot = at
	}
}

// forgetUses forgets n uses: first those that only describe, which made-up names mostly are, and then the oldest.
func (r *Recorder) forgetUses(n int) {
	type use struct {
		meter   *Meter
		counter *Counter
		worth   int64
	}
	all := make([]use, 0, r.uses)
	for _, m := range r.meters {
		for _, counter := range m.uses.all {
			u := use{m, counter, counter.last.Load()}
			if counter.action.Operation == access.Describe {
				u.worth -= math.MaxInt64
			}
			all = append(all, u)
		}
		m.uses = counters{}
	}
	slices.SortFunc(all, func(a, b use) int { return cmp.Compare(a.worth, b.worth) })
	for _, u := range all[n:] {
		u.meter.uses.add(u.counter)
	}
	r.uses -= n
	r.forget(all[n-1].worth) // which is no time at all if only descriptions went
}
