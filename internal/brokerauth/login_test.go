package brokerauth

import (
	"context"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

type fixedReply struct{ reply kmsg.Response }

func (a fixedReply) Request(context.Context, kmsg.Request) (kmsg.Response, error) {
	return a.reply, nil
}

func newLogin(t *testing.T, settings snapshot.Login) *Login {
	t.Helper()
	login, err := NewLogin(settings, zerolog.Nop())
	testkit.Must(t, err)
	t.Cleanup(login.Close)
	return login
}

func TestARefusedHandshakeSaysWhatTheBrokerWants(t *testing.T) {
	for want, reply := range map[string]*kmsg.SASLHandshakeResponse{
		"may have no SASL":       {ErrorCode: kerr.IllegalSaslState.Code},
		"offers [SCRAM-SHA-512]": {ErrorCode: kerr.UnsupportedSaslMechanism.Code, SupportedMechanisms: []string{ScramSHA512}},
	} {
		_, err := newLogin(t, snapshot.Login{Mechanism: Plain, Username: "gateway", Password: "pw"}).LogIn(t.Context(), fixedReply{reply}, "")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
