//go:build ops

package ops

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func TestTheDemoOpensWithThePageFull(t *testing.T) {
	port := ports.Range(t, 16)
	demo := harness.Command{Args: []string{harness.Binary(t), "demo", "--port", strconv.Itoa(port)}}.Start(t)
	demo.AwaitOutput(t, "Ctrl-C")
	p := open(t, "http://"+harness.Loopback(port))

	p.shows("#status", "Ready", "3 brokers")
	p.shows("#namespaces", "acme-dev", "globex-dev", "5 of 20", "kB/s")
	p.shows("#topics", "shop.audit", "acme-dev-shop.audit", "gold", "Compliant", "Violating")
	p.shows("#violations", "invalid_topic", "Refused", "Audited", "nightly-export")
	p.shows("#writes", "web.clicks", "Skew")
	if bars := p.count("#writes .bar"); bars != 12 {
		t.Errorf("%d bars for 12 partitions", bars)
	}

	p.try("invalid_topic")
	p.shows("#explanation", "Refused", `must match \w+\.\w+`)
	p.try("billing.audit")
	p.shows("#explanation", "Allowed", "acme-dev-billing.audit", "gold", "2592000000")
	p.fits("demo")

	p.click(`#topics a[href$="old_exports"]`)
	p.shows("#writes", "old_exports", "must match")
	p.click(`#namespaces a[href$="globex-dev"]`)
	p.shows("#topics", "globex-dev-fleet.positions")
	p.do(chromedp.SendKeys(chromedp.CSS("#topic-filter"), "alerts"))
	if rows := p.count("#topics tbody tr"); rows != 1 {
		t.Errorf("the filter leaves %d rows", rows)
	}
	const foreign = `performance.getEntriesByType("resource").filter((r) => !r.name.startsWith(location.origin)).length`
	if n := run(p, chromedp.Evaluate[int](foreign)); n > 0 {
		t.Errorf("the page loaded %d things from elsewhere", n)
	}

	if result := demo.Stop(t); result.ExitCode != 0 {
		t.Errorf("the demo ended with status %d:\n%s", result.ExitCode, result.Stderr)
	}
	p.shows("#notices", "does not answer")
}

const manyTenants = `
clusters:
  main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" } }
namespaces:
  acme: { tenant: acme, policies: [style], quotas: { topics: 2, partitions: 160 } }
  "{tenant}": { tenant: [globex, hooli, initech, stark, tyrell, umbrella, wayne] }
listeners: [{ address: %q, namespace: acme }]
plans: { gold: { config: { retention.ms: "86400000" } } }
policies:
  style:
    naming: { pattern: '\w+\.\w+' }
    groups: { pattern: "[a-z]+" }
    plans: { default: gold }
admin: { address: "${ADMIN_ADDRESS}", token: sesame }
`

func TestClientsTextStaysTextBehindATokenOnRealKafka(t *testing.T) {
	const (
		clientID = `<img id="planted" src="x" onerror="document.title='planted'">`
		group    = `</bdi><b id="planted">bold</b><script>document.title='planted'</script>`
	)
	kafka, address := harness.StartKafka(t, harness.KafkaOptions{}), harness.ListenAddress(t)
	gateway := harness.StartGateway(t, harness.GatewayOptions{Config: fmt.Sprintf(manyTenants, kafka.Bootstrap(), address)})
	client := harness.Client(t, address, kgo.ClientID(clientID))
	admin, long := kadm.NewClient(client), "shop."+strings.Repeat("long", 50)
	if _, err := admin.CreateTopic(t.Context(), 130, 1, nil, long); err != nil {
		t.Fatal(err)
	}
	if _, err := kafka.Admin(t).CreateTopic(t.Context(), 1, 1, nil, "acme-shop.drifted"); err != nil {
		t.Fatal(err)
	}
	// A write to a partition that has no leader yet would be retried, and so be counted again.
	harness.Eventually(t, func() error {
		ends, err := admin.ListEndOffsets(t.Context(), long)
		return errors.Join(err, ends.Error())
	})
	records := make([]*kgo.Record, 2000)
	for i := range records {
		records[i] = &kgo.Record{Topic: long, Key: []byte(strconv.Itoa(i))}
	}
	if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	if err := admin.FindGroupCoordinators(t.Context(), group).Error(); !errors.Is(err, kerr.GroupAuthorizationFailed) {
		t.Fatalf("the group was not refused: %v", err)
	}

	p := open(t, "http://anyone:sesame@"+gateway.Admin)
	p.shows("#violations", clientID, group)
	p.shows("#topics", "acme-"+long, "Compliant", "acme-shop.drifted", "Violating")
	p.shows("#writes", "2,000 records")
	p.shows("#namespaces", "2 of 2", "131 of 160", "wayne")
	p.try(clientID)
	p.shows("#explanation", clientID, "Refused")
	if p.count("#planted") > 0 || run(p, chromedp.Title()) != "topicwarden" {
		t.Error("a client's text became markup")
	}
	p.fits("markup")

	p.click(`#namespaces a[href$="wayne"]`)
	p.shows(`.card[aria-current="true"]`, "wayne-{topic}")
	p.shows("#topics", "no topics")
}
