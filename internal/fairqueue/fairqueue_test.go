package fairqueue

import (
	"strings"
	"testing"
)

// add queues each word, of the size of its length, for the namespace that its first letter names.
func add(q *Queue[string], words string) (dropped int) {
	for word := range strings.FieldsSeq(words) {
		dropped += q.Add(word[:1], word, len(word))
	}
	return dropped
}

func TestNamespacesShareTheRoomAndTheTurns(t *testing.T) {
	for name, c := range map[string]struct {
		limit   int
		added   string
		dropped int
		batch   int
		want    string
	}{
		"one batch keeps the order":         {100, "a1 a2 b1 a3", 0, 9, "a1 a2 b1 a3"},
		"a latecomer is in the first batch": {100, "a1 a2 a3 a4 b1", 0, 2, "a1 b1|a2 a3|a4"},
		"one alone uses all the room":       {6, "a1 a2 a3 a4", 1, 9, "a1 a2 a3"},
		"the largest makes room":            {8, "a1 a2 a3 a4 b1 b2 b3 a5", 4, 9, "a1 a2 b1 b2"},
		"a large item pushes out several":   {8, "a1 a2 a3 a4 bbbb", 2, 9, "a1 a2 bbbb"},
		"a namespace loses its only item":   {8, "aaaaaaaa b1 a2", 1, 9, "b1 a2"},
		"an item beyond the limit":          {2, "aaa b1", 1, 9, "b1"},
	} {
		q := New[string](c.limit)
		dropped := add(q, c.added)
		var batches []string
		for q.Len() > 0 {
			batches = append(batches, strings.Join(q.Take(c.batch), " "))
		}
		if got := strings.Join(batches, "|"); got != c.want || dropped != c.dropped || q.size != 0 || len(q.byNamespace) != 0 {
			t.Errorf("%s: got %q with %d dropped, want %q with %d", name, got, dropped, c.want, c.dropped)
		}
	}
}
