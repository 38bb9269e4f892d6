package wire_test

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/topicwarden/topicwarden/internal/wire"
)

// The budget of these tests keeps 400 back, and gives large requests 600 of the rest, small ones 700 and replies 800.
func smallBudget() *wire.Budget { return wire.NewBudget(1200, 400) }

func charge(t *testing.T, h *wire.Account, n int, claim wire.Priority) {
	t.Helper()
	if err := h.Charge(n, claim); err != nil {
		t.Error(err)
	}
}

func TestPartialFramesThatFillTheBudgetAllFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails if they deadlock
		budget := smallBudget()
		var holders []*wire.Account
		for range 10 {
			h := budget.NewAccount(func() { t.Error("an honest holder was closed") })
			charge(t, h, 60, wire.LargeRequest)
			holders = append(holders, h)
		}
		var all sync.WaitGroup
		for _, h := range holders {
			all.Go(func() {
				for range 34 {
					charge(t, h, 10, wire.LargeRequest)
					if used := budget.InUse(); used > 1200 {
						t.Errorf("%d bytes are in use", used)
					}
				}
				h.Release(400)
			})
		}
		all.Wait()
		if budget.InUse() != 0 {
			t.Errorf("%d bytes are left", budget.InUse())
		}
	})
}

func TestLargeRequestsLeaveRoomForSmallOnesAndReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := smallBudget()
		charge(t, budget.NewAccount(nil), 600, wire.LargeRequest)
		charge(t, budget.NewAccount(nil), 400, wire.LargeRequest) // the lifeline

		late, done := budget.NewAccount(nil), make(chan error, 1)
		go func() { done <- late.Charge(1, wire.LargeRequest) }()
		synctest.Wait()
		if !late.Waiting() {
			t.Error("a large request got past its limit")
		}
		charge(t, budget.NewAccount(nil), 100, wire.SmallRequest)
		charge(t, budget.NewAccount(nil), 100, wire.Reply)

		late.Close()
		if err := <-done; !errors.Is(err, wire.ErrCancelled) {
			t.Errorf("the wait of a closed connection ended with %v", err)
		}
	})
}

func TestUnderPressureOnlyTheHolderThatStandsStillIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := smallBudget()
		var stalled *wire.Account
		closed := false
		stalled = budget.NewAccount(func() {
			closed = true
			stalled.Close()
			stalled.Release(300)
		})
		busy := budget.NewAccount(func() { t.Error("a holder that makes progress was closed") })
		charge(t, stalled, 300, wire.LargeRequest)
		charge(t, busy, 300, wire.LargeRequest)
		charge(t, busy, 100, wire.LargeRequest) // the lifeline
		socket := wire.NewSocket(new(memory), busy)
		tend := func() {
			for range 10 {
				if err := socket.Send(make([]byte, 100<<10)); err != nil {
					t.Error(err)
				}
				budget.Reclaim()
			}
		}

		if tend(); closed {
			t.Fatal("a holder was closed though nobody waited")
		}
		waiter := budget.NewAccount(func() { t.Error("the waiter was closed") })
		go charge(t, waiter, 200, wire.LargeRequest)
		synctest.Wait()
		if tend(); !closed || waiter.Waiting() {
			t.Errorf("closed: %v, still waiting: %v", closed, waiter.Waiting())
			waiter.Close()
		}
	})
}

func TestANewcomerDoesNotWaitForACrowdOfStalledHoldersOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := smallBudget()
		crowd := make([]*wire.Account, 60)
		for i := range crowd {
			crowd[i] = budget.NewAccount(func() { // only one that has been given the rest stands still
				crowd[i].Close()
				crowd[i].Release(360)
			})
			defer crowd[i].Close()
			charge(t, crowd[i], 10, wire.LargeRequest)
		}
		for _, h := range crowd {
			go func() { _ = h.Charge(350, wire.LargeRequest) }()
		}
		synctest.Wait()
		newcomer := budget.NewAccount(nil)
		defer newcomer.Close()
		go func() { _ = newcomer.Charge(400, wire.LargeRequest) }()
		for tends := 0; ; tends++ {
			if synctest.Wait(); !newcomer.Waiting() {
				return
			}
			if budget.Reclaim(); tends > 10 {
				t.Fatal("the newcomer still waits")
			}
		}
	})
}
