package api

import "testing"

func TestAReplicasShareIsWhatTheOthersLeaveOrAnEqualPart(t *testing.T) {
	for want, others := range map[int64][]int64{
		900: nil,
		800: {50, 50, 0},
		425: {900, 50},
		300: {900, 400},
	} {
		if got := fairShare(900, others); got != want {
			t.Errorf("beside %v: got %d, want %d", others, got, want)
		}
	}
}
