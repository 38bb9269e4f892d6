package coalesce

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestCallersShareOnlyAReadThatStartsAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Group[int]
		reads, finish, answers := 0, make(chan struct{}), make(chan int)
		work := func() (int, error) {
			reads++
			<-finish
			return reads, nil
		}
		call := func() {
			n, _ := g.Do(t.Context(), work)
			answers <- n
		}
		go call()
		synctest.Wait()

		// The caller whose work is to be run leaves. The others must still be answered.
		left, leave := context.WithCancel(t.Context())
		leave()
		if _, err := g.Do(left, work); !errors.Is(err, context.Canceled) {
			t.Errorf("a caller that has left got %v", err)
		}
		for range 100 {
			go call()
		}
		synctest.Wait()

		finish <- struct{}{}
		if first := <-answers; first != 1 {
			t.Errorf("the first caller got read %d", first)
		}
		finish <- struct{}{}
		for range 100 {
			if later := <-answers; later != 2 {
				t.Fatalf("a later caller got read %d", later)
			}
		}
	})
}
