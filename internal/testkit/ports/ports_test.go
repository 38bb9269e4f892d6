package ports

import (
	"net"
	"strconv"
	"testing"
)

func TestAReservedRangeIsNotHandedOutAgain(t *testing.T) {
	first := Range(t, 100)
	if release, ok := reserve(first+99, 1); ok {
		release()
		t.Fatalf("port %d was reserved twice", first+99)
	}
}

func TestAPortInUseIsNotFree(t *testing.T) {
	port := Range(t, 1)
	l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if free(port) {
		t.Fatalf("port %d has a listener and counts as free", port)
	}
}
