package topicchange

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
		l := newLedger()
		l.created("new", policy.Topic{Partitions: 2})
		l.deleted("gone")
		l.changed("grown", policy.Topic{Partitions: 1}, policy.Topic{Partitions: 4})
		l.changed("altered", policy.Topic{}, policy.Topic{Configs: configs{"a": "1"}})
		l.reserved("maybe", 3)
		l.deleted("again")
		l.created("again", policy.Topic{Partitions: 1})

		stale := map[string]int32{"gone": 5, "grown": 1, "again": 9}
		counts := maps.Clone(stale)
		l.recent().addReservations(counts)
		if want := map[string]int32{"new": 2, "grown": 4, "maybe": 3, "again": 1}; !maps.Equal(counts, want) {
			t.Errorf("got %v", counts)
		}
		counts = map[string]int32{}
		if l.recent().correctCounts(counts); counts["maybe"] != 0 || counts["new"] != 2 {
			t.Errorf("without reservations: %v", counts)
		}
		time.Sleep(noteLifetime + time.Millisecond)
		counts = maps.Clone(stale)
		if l.recent().addReservations(counts); !maps.Equal(counts, stale) {
			t.Errorf("after the notes have lapsed: %v", counts)
		}
	})
}

func TestAChangeHidesOnlyWhatItChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLedger()
		l.changed("t",
			policy.Topic{Partitions: 1, ReplicationFactor: 3, Configs: configs{"set": "1", "unset": "1", "other": "1"}},
			policy.Topic{Partitions: 1, ReplicationFactor: 2, Configs: configs{"set": "2", "other": "1"}})
		l.created("new", policy.Topic{Partitions: 2, Configs: configs{"a": "1"}})
		l.created("brief", policy.Topic{Partitions: 2})
		l.deleted("brief")
		l.reserved("maybe", 3)
		states := map[string]policy.Topic{
			"t": {Partitions: 6, ReplicationFactor: 3, Configs: configs{"set": "1", "unset": "1", "other": "elsewhere"}},
		}
		l.recent().correctStates(states)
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
	l := newLedger()
	for i := range 2 * maxNotes {
		l.deleted(fmt.Sprint(i))
	}
	if n := len(l.recent().notes); n > maxNotes {
		t.Errorf("%d notes", n)
	}
}

func TestOneChangeHasTheLockAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLedger()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if !l.lock(ctx) || l.lock(ctx) {
			t.Fatal("want the first to have the lock, and the second to give up")
		}
		if l.unlock(); !l.lock(t.Context()) {
			t.Fatal("the lock was not given back")
		}
	})
}
