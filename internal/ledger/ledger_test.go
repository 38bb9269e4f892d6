package ledger

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/topicwarden/topicwarden/policy"
)

type configs = map[string]string

func TestNotesCorrectALaggingBrokerUntilTheyLapse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New()
		l.Created("new", policy.Topic{Partitions: 2})
		l.Deleted("gone")
		l.Changed("grown", policy.Topic{Partitions: 1}, policy.Topic{Partitions: 4})
		l.Changed("altered", policy.Topic{}, policy.Topic{Configs: configs{"a": "1"}})
		l.Reserved("maybe", 3)
		l.Deleted("again")
		l.Created("again", policy.Topic{Partitions: 1})

		stale := map[string]int32{"gone": 5, "grown": 1, "again": 9}
		counts := maps.Clone(stale)
		l.Recent().Claims(counts)
		if want := map[string]int32{"new": 2, "grown": 4, "maybe": 3, "again": 1}; !maps.Equal(counts, want) {
			t.Errorf("got %v", counts)
		}
		counts = map[string]int32{}
		if l.Recent().Counts(counts); counts["maybe"] != 0 || counts["new"] != 2 {
			t.Errorf("without reservations: %v", counts)
		}
		time.Sleep(memory + time.Millisecond)
		counts = maps.Clone(stale)
		if l.Recent().Claims(counts); !maps.Equal(counts, stale) {
			t.Errorf("after the notes have lapsed: %v", counts)
		}
	})
}

func TestAChangeHidesOnlyWhatItChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New()
		l.Changed("t",
			policy.Topic{Partitions: 1, ReplicationFactor: 3, Configs: configs{"set": "1", "unset": "1", "other": "1"}},
			policy.Topic{Partitions: 1, ReplicationFactor: 2, Configs: configs{"set": "2", "other": "1"}})
		l.Created("new", policy.Topic{Partitions: 2, Configs: configs{"a": "1"}})
		l.Created("brief", policy.Topic{Partitions: 2})
		l.Deleted("brief")
		l.Reserved("maybe", 3)
		states := map[string]policy.Topic{
			"t": {Partitions: 6, ReplicationFactor: 3, Configs: configs{"set": "1", "unset": "1", "other": "elsewhere"}},
		}
		l.Recent().States(states)
		want := map[string]policy.Topic{
			"t":   {Partitions: 6, ReplicationFactor: 2, Configs: configs{"set": "2", "other": "elsewhere"}},
			"new": {Partitions: 2, Configs: configs{"a": "1"}},
		}
		if !reflect.DeepEqual(states, want) {
			t.Errorf("got %+v", states)
		}
	})
}

func TestTheLedgerIsBounded(t *testing.T) {
	l := New()
	for i := range 2 * maxNotes {
		l.Deleted(fmt.Sprint(i))
	}
	if n := len(l.Recent().notes); n > maxNotes {
		t.Errorf("%d notes", n)
	}
}

func TestOneChangeHasTheTurnAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if !l.Take(ctx) || l.Take(ctx) {
			t.Fatal("want the first to have the turn, and the second to give up")
		}
		if l.Release(); !l.Take(t.Context()) {
			t.Fatal("the turn was not given back")
		}
	})
}
