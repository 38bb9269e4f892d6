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

func charge(t *testing.T, a *wire.Account, n int, priority wire.Priority) {
	t.Helper()
	if err := a.Charge(n, priority); err != nil {
		t.Error(err)
	}
}

func TestPartialFramesThatFillTheBudgetAllFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails if they deadlock
		budget := smallBudget()
		var accounts []*wire.Account
		for range 10 {
			a := budget.NewAccount(func() { t.Error("an honest account was closed") })
			charge(t, a, 60, wire.LargeRequest)
			accounts = append(accounts, a)
		}
		var all sync.WaitGroup
		for _, a := range accounts {
			all.Go(func() {
				for range 34 {
					charge(t, a, 10, wire.LargeRequest)
					if used := budget.InUse(); used > 1200 {
						t.Errorf("%d bytes are in use", used)
					}
				}
				a.Release(400)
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
		charge(t, budget.NewAccount(nil), 400, wire.LargeRequest) // the reserve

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

func TestUnderPressureOnlyTheStalledAccountIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := smallBudget()
		var stalled *wire.Account
		closed := false
		stalled = budget.NewAccount(func() {
			closed = true
			stalled.Close()
			stalled.Release(300)
		})
		busy := budget.NewAccount(func() { t.Error("an account that makes progress was closed") })
		charge(t, stalled, 300, wire.LargeRequest)
		charge(t, busy, 300, wire.LargeRequest)
		charge(t, busy, 100, wire.LargeRequest) // the reserve
		socket := wire.NewSocket(new(memoryConn), busy)
		reclaim := func() {
			for range 10 {
				if err := socket.Send(make([]byte, 100<<10)); err != nil {
					t.Error(err)
				}
				budget.Reclaim()
			}
		}

		reclaim()
		if closed {
			t.Fatal("an account was closed though nobody waited")
		}
		waiter := budget.NewAccount(func() { t.Error("the waiter was closed") })
		go charge(t, waiter, 200, wire.LargeRequest)
		synctest.Wait()
		reclaim()
		if !closed || waiter.Waiting() {
			t.Errorf("closed: %v, still waiting: %v", closed, waiter.Waiting())
			waiter.Close()
		}
	})
}

func TestANewcomerDoesNotWaitForManyStalledAccountsOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := smallBudget()
		stalled := make([]*wire.Account, 60)
		for i := range stalled {
			stalled[i] = budget.NewAccount(func() { // only an account whose second charge was granted can stall
				stalled[i].Close()
				stalled[i].Release(360)
			})
			defer stalled[i].Close()
			charge(t, stalled[i], 10, wire.LargeRequest)
		}
		for _, a := range stalled {
			go func() { _ = a.Charge(350, wire.LargeRequest) }()
		}
		synctest.Wait()
		newcomer := budget.NewAccount(nil)
		defer newcomer.Close()
		go func() { _ = newcomer.Charge(400, wire.LargeRequest) }()
		for ticks := 0; ; ticks++ {
			synctest.Wait()
			if !newcomer.Waiting() {
				return
			}
			budget.Reclaim()
			if ticks > 10 {
				t.Fatal("the newcomer still waits")
			}
		}
	})
}
