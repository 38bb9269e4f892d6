package api

import (
	"testing"
	"time"
)

func TestAClientThatSitsOutItsPausesGetsTheRate(t *testing.T) {
	const rate, batch = 5_000_000, 250_000
	var m rateLimiter
	start := time.Now()
	now, sent := start, 0
	for now.Sub(start) < time.Minute {
		now = now.Add(m.take(rate, batch, now))
		sent += batch
	}
	if got := float64(sent) / now.Sub(start).Seconds(); got < rate || got > rate*1.01 {
		t.Errorf("%.0f bytes a second", got)
	}
}

func TestAPauseIsShorterThanClientsTimeoutsAndAnOverloadIsForgotten(t *testing.T) {
	var m rateLimiter
	now := time.Now()
	if pause := m.take(1000, 1<<30, now); pause != maxPause {
		t.Errorf("the pause is %v", pause)
	}
	if pause := m.take(1000, 1, now.Add(maxDebt)); pause != 0 {
		t.Errorf("%v later the pause is still %v", maxDebt, pause)
	}
}
