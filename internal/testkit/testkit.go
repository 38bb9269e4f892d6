// Package testkit has the assertion and the poller that all tests share. Its subpackages make certificates, reserve
// ports and inject faults. Only tests may import it.
package testkit

import (
	"errors"
	"testing"
	"time"
)

// Timeout bounds a wait in a test. It is long because it only ever delays a failure, and the machine may be busy.
const Timeout = 45 * time.Second

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Poll calls check until it returns nil. After the timeout it gives up, and returns check's last error.
func Poll(timeout time.Duration, check func() error) error {
	deadline := time.Now().Add(timeout)
	for pause := time.Millisecond; ; pause = min(2*pause, timeout/1000) {
		err := check()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// Eventually polls until check returns nil. After Timeout it ends the test with check's last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Must(t, Poll(Timeout, check))
}

// Await is Eventually for a condition. Its failure reads "gave up waiting for", followed by what.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	Eventually(t, func() error {
		if !holds() {
			return errors.New("gave up waiting for " + what)
		}
		return nil
	})
}
