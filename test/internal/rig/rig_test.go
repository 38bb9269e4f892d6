package rig_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestARawClientReachesAStubThroughTheGateway(t *testing.T) {
	stub := rig.StartStub(t, 3, "a.orders", "b.orders")
	g := rig.StartGateway(t, `
clusters: { main: { bootstrap: "`+stub.Address()+`", patterns: { topic: "a.{topic}" } } }
listeners: [{ $LISTEN_a }]`)

	reply := rig.Ask[*kmsg.MetadataResponse](rig.Dial(t, g.BrokerAddress("a", 3)), &kmsg.MetadataRequest{Version: 12})
	if len(reply.Topics) != 1 || *reply.Topics[0].Topic != "orders" || len(stub.Seen(kmsg.Metadata, rig.RawClientID)) != 1 {
		t.Errorf("got %+v", reply)
	}
}
