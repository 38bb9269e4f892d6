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

func ledgerOf(notes ...*note) *ledger {
	l := newLedger()
	for _, n := range notes {
		l.add(n)
	}
	return l
}

func TestNotesCorrectALaggingBrokerUntilTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgerOf(
			&note{kind: noteCreated, name: "new", after: policy.Topic{Partitions: 2}},
			&note{kind: noteCreated, name: "brief", after: policy.Topic{Partitions: 2}},
			&note{kind: noteDeleted, name: "brief"},
			&note{kind: noteChanged, name: "grown", after: policy.Topic{Partitions: 4}},
			&note{kind: noteChanged, name: "altered", after: policy.Topic{Configs: configs{"a": "1"}}},
			&note{kind: noteReserved, name: "maybe", after: policy.Topic{Partitions: 3}},
		)
		check := func(withReserved bool, want map[string]int32) {
			t.Helper()
			counts := map[string]int32{"grown": 1}
			l.recent().correctCounts(counts, withReserved)
			if !maps.Equal(counts, want) {
				t.Errorf("got %v, want %v", counts, want)
			}
		}
		check(true, map[string]int32{"new": 2, "grown": 4, "maybe": 3})
		check(false, map[string]int32{"new": 2, "grown": 4})
		time.Sleep(noteLifetime + time.Millisecond)
		check(true, map[string]int32{"grown": 1})
	})
}

func TestANoteNeverHidesWhatAnotherReplicaDidLater(t *testing.T) {
	l := ledgerOf(
		&note{kind: noteCreated, name: "grown", after: policy.Topic{Partitions: 1, Configs: configs{"a": "1"}}},
		&note{kind: noteDeleted, name: "recreated"},
		&note{
			kind: noteChanged, name: "altered",
			before: policy.Topic{ReplicationFactor: 3, Configs: configs{"lagging": "1", "unset": "1", "newer": "1", "untouched": "1"}},
			after:  policy.Topic{ReplicationFactor: 2, Configs: configs{"lagging": "2", "newer": "2", "untouched": "1"}},
		},
	)
	counts := map[string]int32{"grown": 20, "recreated": 5}
	l.recent().correctCounts(counts, true)
	if want := map[string]int32{"grown": 20, "recreated": 5}; !maps.Equal(counts, want) {
		t.Errorf("got %v", counts)
	}
	states := map[string]policy.Topic{
		"grown":   {Partitions: 20, Configs: configs{"a": "2"}},
		"altered": {ReplicationFactor: 1, Configs: configs{"lagging": "1", "unset": "1", "newer": "3", "untouched": "3"}},
	}
	l.recent().correctStates(states)
	want := map[string]policy.Topic{
		"grown":   {Partitions: 20, Configs: configs{"a": "2"}},
		"altered": {ReplicationFactor: 1, Configs: configs{"lagging": "2", "newer": "3", "untouched": "3"}},
	}
	if !reflect.DeepEqual(states, want) {
		t.Errorf("got %+v", states)
	}
}

func TestTheLedgerIsBounded(t *testing.T) {
	l := newLedger()
	for i := range 2 * maxNotes {
		l.add(&note{kind: noteCreated, name: fmt.Sprint(i)})
	}
	if n := len(l.recent()); n > maxNotes {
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
