//go:build interop

package security

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestAgainstRealKafka(t *testing.T) {
	s := startDeployment(t)
	t.Run("Java logs in by each mode and mechanism", s.java)
	t.Run("librdkafka logs in by each mode and mechanism", s.librdkafka)
	var together sync.WaitGroup
	together.Go(func() { t.Run("the gateway's token outlasts an outage of its issuer", s.issuerOutage) })
	t.Run("producers outlive 3-second sessions", s.sessions)
	together.Wait()
	// These mostly wait for their failures to be answered.
	for name, test := range map[string]func(*testing.T){
		"franz-go logs in by each mode and mechanism":               s.franz,
		"the SCRAM of older librdkafka works":                       s.kcat,
		"Sarama logs in by handshake version 0":                     s.sarama,
		"a connection cannot log in again as someone else":          s.someoneElse,
		"a delegation token picks no namespace":                     s.delegationToken,
		"applied ACLs confine a client that goes round the gateway": s.confinement,
		"the documented ACLs suffice for look-ups":                  s.lookups,
		"check --connect tells the rights that a login has":         s.checkConnect,
		"applied ACLs give the store to the gateway alone":          s.storeACLs,
		"a sidecar adds TLS and SASL by flags alone":                s.sidecar,
	} {
		together.Go(func() { t.Run(name, test) })
	}
	together.Wait()
	wantNoSecrets(t, s.gateway.Log())
}

// attempt is one client's login. Its name is also the value that it writes.
type attempt struct {
	name, listener          string
	mechanism, user, secret string
	pair                    *certs.Pair
	seconds                 int
	refused                 bool
}

func (s *deployment) attempts(t *testing.T, client string) (all []attempt) {
	add := func(what string, a attempt) {
		a.name = strings.Join([]string{client, a.listener, a.mechanism, a.user, what}, "_")
		a.refused = what != "good"
		all = append(all, a)
	}
	for _, listener := range []string{"relay", "terminate"} {
		for _, user := range []string{"alice", "bob"} {
			for _, mechanism := range passwordMechanisms() {
				add("good", attempt{listener: listener, mechanism: mechanism, user: user, secret: passwordOf(user)})
			}
			add("good", attempt{listener: listener, mechanism: brokerauth.OAuthBearer, user: user, secret: s.issuer.Token(t, user)})
		}
		add("wrong", attempt{listener: listener, mechanism: brokerauth.Plain, user: "alice", secret: "x"})
		add("wrong", attempt{listener: listener, mechanism: brokerauth.ScramSHA512, user: "alice", secret: "x"})
		add("unknown", attempt{listener: listener, mechanism: brokerauth.ScramSHA256, user: "stranger", secret: passwordOf("stranger")})
		add("expired", attempt{listener: listener, mechanism: brokerauth.OAuthBearer, user: "alice", secret: s.issuer.Sign(t, certs.Claims("alice", -10*time.Minute))})
		add("forged", attempt{listener: listener, mechanism: brokerauth.OAuthBearer, user: "alice", secret: s.issuer.Forger(t).Token(t, "alice")})
	}
	for user, what := range map[string]string{"alice": "good", "bob": "good", "stranger": "unknown"} {
		add(what, attempt{listener: "certificate", user: user, pair: new(s.ca.Issue(t, user))})
	}
	add("untrusted", attempt{listener: "certificate", user: "alice", pair: new(certs.NewAuthority(t).Issue(t, "alice"))})
	return all
}

// files writes what the programs in testdata read.
func (s *deployment) files(t *testing.T, attempts []attempt) (paths []string) {
	dir := t.TempDir()
	for _, a := range attempts {
		properties := map[string]string{"name": a.name, "bootstrap": s.listeners[a.listener], "ca": s.ca.File,
			"mechanism": a.mechanism, "user": a.user, "secret": a.secret}
		if a.pair != nil {
			properties["keystore"] = keystore(t, *a.pair)
		}
		if a.seconds > 0 {
			properties["seconds"] = fmt.Sprint(a.seconds)
		}
		if a.listener == "sni" {
			properties["bootstrap"] = strings.Replace(s.listeners["sni"], "127.0.0.1", "kafka.test", 1)
		}
		paths = append(paths, harness.WriteProperties(t, filepath.Join(dir, a.name), properties))
	}
	return paths
}

// wantOutcomes reads lines of "NAME OUTCOME", then checks on the broker that each value is in its user's namespace alone.
func (s *deployment) wantOutcomes(t *testing.T, attempts []attempt, r harness.Result, badLogin, badCertificate string) {
	t.Helper()
	lines := strings.Split(r.Stdout, "\n")
	want := map[string][]string{}
	for _, a := range attempts {
		outcome := "ok"
		switch {
		case !a.refused:
			want[a.user] = append(want[a.user], a.name)
		case a.pair != nil:
			outcome = badCertificate
		default:
			outcome = badLogin
		}
		if !slices.Contains(lines, a.name+" "+outcome) {
			t.Errorf("%s: want %s", a.name, outcome)
		}
	}
	if t.Failed() {
		t.Fatal(r.Output())
	}
	for user, topic := range map[string]string{"alice": "a.t", "bob": "b.t"} {
		stored := consume(t, s.kafka.Bootstrap(), topic, want[user])
		for _, a := range attempts {
			if stored[a.name] > 0 && !slices.Contains(want[user], a.name) {
				t.Errorf("%s wrote to %s", a.name, topic)
			}
		}
	}
}

func (s *deployment) javaLogins(t *testing.T, attempts []attempt) harness.Command {
	hosts := harness.WriteFile(t, filepath.Join(t.TempDir(), "hosts"), "127.0.0.1 kafka.test broker-1.kafka.test localhost\n")
	return harness.Kafka4.Program(t, "testdata", append([]string{"-Djdk.net.hosts.file=" + hosts, "Logins"}, s.files(t, attempts)...)...)
}

func (s *deployment) java(t *testing.T) {
	attempts := append(s.attempts(t, "java"), attempt{name: "java_sni", listener: "sni", mechanism: brokerauth.Plain, user: "bob", secret: passwordOf("bob")})
	s.wantOutcomes(t, attempts, s.javaLogins(t, attempts).Run(t), "SaslAuthenticationException", "SslAuthenticationException")
}

func (s *deployment) librdkafka(t *testing.T) {
	attempts := s.attempts(t, "librdkafka")
	s.wantOutcomes(t, attempts, harness.Python(t, append([]string{"testdata/logins.py"}, s.files(t, attempts)...)...).Run(t), "_AUTHENTICATION", "alert")
}

func (s *deployment) franz(t *testing.T) {
	attempts := s.attempts(t, "franz-go")
	outcomes := make(chan string)
	for _, a := range attempts {
		options := []kgo.Opt{s.secure(), kgo.SASL(credentials(a.mechanism, a.user, a.secret))}
		if a.pair != nil {
			options = []kgo.Opt{s.secure(*a.pair)}
		}
		client := rig.Client(t, s.listeners[a.listener], append(options, kgo.ConsumeTopics("t"), kgo.ConsumerGroup(a.name))...)
		go func() { outcomes <- a.name + " " + franzOutcome(t.Context(), client, a.name) + "\n" }()
	}
	var r harness.Result
	for range attempts {
		r.Stdout += <-outcomes
	}
	s.wantOutcomes(t, attempts, r, "refused", "alert")
}

func franzOutcome(ctx context.Context, client *kgo.Client, value string) string {
	ctx, cancel := context.WithTimeout(ctx, harness.Timeout)
	defer cancel()
	defer client.Close()
	err := client.Ping(ctx)
	if err == nil {
		err = client.ProduceSync(ctx, &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr()
	}
	for err == nil {
		fetches := client.PollFetches(ctx)
		if slices.ContainsFunc(fetches.Records(), func(r *kgo.Record) bool { return string(r.Value) == value }) {
			return "ok"
		}
		err = fetches.Err()
	}
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return "refused"
	case strings.Contains(err.Error(), "remote error: tls"):
		return "alert"
	}
	return err.Error()
}

// kcat matters as long as distributions build it on a librdkafka before 2.6.1.
func (s *deployment) kcat(t *testing.T) {
	harness.Command{Stdin: "from kcat\n", Args: []string{"kcat", "-P", "-t", "t", "-b", s.listeners["terminate"],
		"-X", "security.protocol=SASL_SSL", "-X", "ssl.ca.location=" + s.ca.File, "-X", "sasl.mechanism=" + brokerauth.ScramSHA256,
		"-X", "sasl.username=alice", "-X", "sasl.password=" + passwordOf("alice")}}.MustRun(t)
	consume(t, s.kafka.Bootstrap(), "a.t", []string{"from kcat"})
}

func (s *deployment) sessions(t *testing.T) {
	attempts := []attempt{
		{name: "steady_relay", listener: "relay", mechanism: brokerauth.ScramSHA512, user: "alice", secret: passwordOf("alice"), seconds: 15},
		{name: "steady_terminate", listener: "terminate", mechanism: brokerauth.OAuthBearer, user: "alice", secret: s.issuer.Token(t, "alice"), seconds: 15},
	}
	java := s.javaLogins(t, attempts).Start(t)
	written := make(chan []string, len(attempts))
	t.Run("franz-go", func(t *testing.T) {
		for _, a := range attempts {
			t.Run(a.listener, func(t *testing.T) {
				t.Parallel()
				written <- produceFor(t, 15*time.Second, s.listeners[a.listener], s.secure(), kgo.SASL(credentials(a.mechanism, a.user, a.secret)))
			})
		}
	})
	close(written)
	r := java.Wait(t, harness.Timeout)
	var values []string
	for _, a := range attempts {
		if !strings.Contains(r.Stdout, a.name+" ok\n") {
			t.Fatal(r.Output())
		}
		for i := range 10 * a.seconds {
			values = append(values, fmt.Sprint(a.name, "-", i))
		}
		values = append(values, <-written...)
	}
	stored := consume(t, s.kafka.Bootstrap(), "a.t", values)
	for _, value := range values {
		if stored[value] != 1 {
			t.Errorf("%s is stored %d times", value, stored[value])
		}
	}
	t.Logf("%d records, each stored once", len(values))
}

func (s *deployment) checkConnect(t *testing.T) {
	binary, config := harness.Binary(t), filepath.Join(t.TempDir(), "topicwarden.yaml")
	text := strings.Replace(fmt.Sprintf(deploymentConfig, s.broker, s.ca.File, "  - { address: 9192, namespace: a }"), "    tls:", "    store: { prefix: _store }\n    tls:", 1)
	testkit.Must(t, os.WriteFile(config, []byte(text), 0o600))
	for login, lacks := range map[string][]string{
		"admin":   nil,
		"gateway": {"Read on the topics _store.*", "Write on the topics _store.*"},
		"stranger": {
			"Describe on the topics b.*", "Describe on the topics a.*, b.prices", "DescribeConfigs on the topics a.*", "Create on the topics a.*",
			"DescribeConfigs on the cluster", "Describe on the topics _store.*", "Create on the topics _store.*",
			"DescribeConfigs on the topics _store.*", "Read on the topics _store.*", "Write on the topics _store.*",
		},
	} {
		r := harness.Command{Args: []string{binary, "check", "--connect", "--config", config}, Env: []string{"LOGIN=" + login}}.Run(t)
		var got []string
		for line := range strings.Lines(r.Stdout) {
			if _, right, found := strings.Cut(strings.TrimSpace(line), "the login lacks "); found {
				got = append(got, right)
			}
		}
		if !slices.Equal(got, lacks) || r.ExitCode != min(len(lacks), 1) {
			t.Errorf("as %s, want it to lack %q; got exit %d and\n%s", login, lacks, r.ExitCode, r.Output())
		}
	}
}
