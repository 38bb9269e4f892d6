package activity

// counters are one client's counters. Most clients have a few, and the smallest map is larger than all else that is kept
// of such a client, so only one with more gets an index.
type counters struct {
	all   []*Counter
	index map[Action]*Counter
}

const maxUnindexed = 8

// find returns nil for an action that has no counter.
func (s *counters) find(a Action) *Counter {
	if s.index != nil {
		return s.index[a]
	}
	for _, c := range s.all {
		if c.action == a {
			return c
		}
	}
	return nil
}

func (s *counters) add(c *Counter) {
	s.all = append(s.all, c)
	if len(s.all) <= maxUnindexed {
		return
	}
	if s.index == nil {
		s.index = map[Action]*Counter{}
	}
	for _, unindexed := range s.all[len(s.index):] {
		s.index[unindexed.action] = unindexed
	}
}
