package demo

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
)

func TestTheDemoMovesPastATakenPortAndLeavesNothingBehind(t *testing.T) {
	first := ports.Range(t, 2*blockSize)
	taken, err := net.Listen("tcp", loopback(first+blockSize-1))
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	d, err := Start(first)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := config.Load(d.ConfigFile); err != nil || d.Admin != loopback(first+blockSize) {
		t.Errorf("the admin port is %s, and the config loads with %v", d.Admin, err)
	}
	if err := d.Close(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(d.Dir); !os.IsNotExist(err) {
		t.Errorf("%s is still there", d.Dir)
	}
}

func TestEveryStepOfTheTourFailsWithoutAGateway(t *testing.T) {
	d, err := Start(ports.Range(t, blockSize))
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	direct, err := connect(d.Broker(), "test")
	if err != nil {
		t.Fatal(err)
	}
	defer direct.Close()
	var out strings.Builder
	bare := &tour{&out, direct, direct, direct, direct}
	for i, err := range []error{bare.showMapping(t.Context()), bare.showIsolation(t.Context()), bare.showPlan(t.Context()), bare.showRefusal(t.Context()), bare.showReader(t.Context())} {
		if err == nil {
			t.Errorf("step %d passed:\n%s", i+1, &out)
		}
	}
}
