package neighbours

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// loginListener is a gateway in memory, on which alice can log in.
type loginListener struct {
	*rig.Gateway
	t       *testing.T
	network *rig.Network
}

func behindLogins(t *testing.T, test func(*testing.T, *rig.Stub, loginListener)) {
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		stub := network.StartStub(t, nil, 0)
		g := network.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "a.{topic}" } } }
listeners: [{ $LISTEN_a, sasl: { mode: terminate, users: %q } }]`, stub.Address(), rig.UsersFile(t, "alice")))
		test(t, stub, loginListener{g, t, network})
	})
}

// sendPassword connects to the broker's port as alice, and leaves the answer to her password unread.
func (l loginListener) sendPassword(password string) *rig.Raw {
	raw := l.network.Dial(l.t, l.BrokerAddress("a", 0))
	rig.Ask[*kmsg.ApiVersionsResponse](raw, &kmsg.ApiVersionsRequest{})
	rig.Ask[*kmsg.SASLHandshakeResponse](raw, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"})
	raw.Send(&kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: []byte("\x00alice\x00" + password)})
	return raw
}

func TestAClientThatHangsUpAfterAWrongPasswordHoldsNoConnection(t *testing.T) {
	behindLogins(t, func(t *testing.T, _ *rig.Stub, g loginListener) {
		const tries = 20
		for range tries {
			raw := g.sendPassword("wrong")
			synctest.Wait()
			testkit.Must(t, raw.Close())
		}
		synctest.Wait()
		if open, failed := g.Status().Connections[""], g.Closes(event.LoginFailed); open != 0 || failed != tries {
			t.Errorf("%d connections are still held, and %d have ended as failed logins", open, failed)
		}

		start := time.Now()
		g.sendPassword("wrong").Receive()
		if waited := time.Since(start); waited != 3*time.Second {
			t.Errorf("a client that stays got its answer after %v; those that left must count towards the delay", waited)
		}
	})
}

func TestArrivingClientsWaitForNoLookupAndShareOneQuestion(t *testing.T) {
	behindLogins(t, func(t *testing.T, stub *rig.Stub, g loginListener) {
		released := make(chan struct{})
		defer close(released)
		var held atomic.Int32
		stub.Handle(kmsg.Metadata, func(rig.Request, kmsg.Response) bool {
			held.Add(1)
			<-released
			return true
		})
		neighbour := g.sendPassword(rig.Password)
		neighbour.Receive()
		fetch := rig.Fetch("", 1)
		fetch.Version, fetch.Topics[0].TopicID = 13, rig.TopicID("unknown")
		neighbour.Send(fetch)
		time.Sleep(2 * time.Second) // the broker's versions are old by now
		if held.Load() == 0 {
			t.Fatal("no look-up is under way")
		}

		start, before := time.Now(), len(stub.Seen(kmsg.ApiVersions, ""))
		for range 20 {
			if code := g.sendPassword(rig.Password).Receive().(*kmsg.SASLAuthenticateResponse).ErrorCode; code != 0 {
				t.Fatalf("a login got error %d", code)
			}
		}
		if waited, asked := time.Since(start), len(stub.Seen(kmsg.ApiVersions, ""))-before; waited != 0 || asked != 1 {
			t.Errorf("20 clients waited %v, and the broker was asked for its versions %d times; want no time and once", waited, asked)
		}
	})
}
