package resilience

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestOnlyAConnectionThatWaitsForTheBrokerOutlastsTheIdleTimeout(t *testing.T) {
	t.Parallel()
	const idle = 2 * time.Second
	inMemory(t, "limits: { idle_timeout: 2s }", func(t *testing.T, stub *rig.Stub, g *rig.Gateway) {
		release := holdReplies(t, stub, kmsg.JoinGroup, kmsg.Fetch)
		joining := g.Dial("a")
		joining.Send(&kmsg.JoinGroupRequest{Version: 5, Group: "billing", ProtocolType: "connect"})
		fetching := g.Dial("a")
		fetching.Send(rig.Fetch("orders", 100))
		awaitSeen(t, stub, kmsg.JoinGroup, 1)
		awaitSeen(t, stub, kmsg.Fetch, 1)

		start := time.Now()
		silent, halfway := g.Dial("a"), g.Dial("a")
		_, err := halfway.Write(rig.Frame(rig.Produce("orders", 5000))[:2500])
		testkit.Must(t, err)
		wantClosed(silent)
		if waited := time.Since(start); waited < idle {
			t.Errorf("a silent connection was closed after only %s", waited)
		}
		wantClosed(halfway)
		g.AwaitClose(event.Idle)
		g.AwaitClose(event.Stalled)

		release()
		joining.Receive()
		fetching.Receive()
		served(joining)
		served(fetching)
	})
}

func TestAClientThatNeverReadsIsClosedAfterTheIdleTimeout(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, "limits: { idle_timeout: 2s }")
	fillFetches(stub, 16<<20)
	g.Dial("a").Send(rig.Fetch("orders", 16<<20))
	g.AwaitLog(`"reason":"stalled"`, "the client does not read its replies")
}
