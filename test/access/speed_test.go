package access

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// addACLs stores ACLs that all name one principal, half of them prefixes, which is the most that a check can meet.
func addACLs(b *testing.B, admin *rig.Raw, count int) {
	acls := make([]kmsg.CreateACLsRequestCreation, count)
	for i := range acls {
		acls[i] = allow("a-app", access.All, fmt.Sprint(i, strings.Repeat("x", i%30)))
		if i%2 == 0 {
			acls[i].ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
		}
	}
	acls[0].ResourceName = "shop."
	for some := range slices.Chunk(acls, 1000) {
		wantCode(b, "the ACLs", create(admin, some...), nil)
	}
}

// BenchmarkTenThousandACLs sends the same small requests in turn to a namespace with access and to one without, and
// compares the medians. So whatever else the machine does meets both alike.
func BenchmarkTenThousandACLs(b *testing.B) {
	const topic = "shop.orders.confirmed"
	kafka := rig.StartKafka(b, kfake.SeedTopics(1, "a-"+topic))
	config := settings(b, kafka.Bootstrap(), "")
	guarded, open := rig.StartGateway(b, config), rig.StartGateway(b, strings.Replace(config, "access: {", "# {", 1))
	addACLs(b, logIn(b, guarded, "a-admin"), 10_000)
	clients := []*rig.Raw{logIn(b, open, "a-app"), logIn(b, guarded, "a-app")}
	wantCode(b, "a write", write(clients[1], topic), nil)
	for _, request := range []kmsg.Request{rig.Fetch(topic, 100), rig.Produce(topic, 100)} {
		b.Run(kmsg.NameForKey(request.Key()), func(b *testing.B) {
			var took [2][]time.Duration
			for b.Loop() {
				for i, client := range clients {
					began := time.Now()
					rig.Ask[kmsg.Response](client, request)
					took[i], client.Received = append(took[i], time.Since(began)), nil
				}
			}
			median := func(i int) float64 { return float64(slices.Sorted(slices.Values(took[i]))[len(took[i])/2]) }
			b.ReportMetric(median(0), "ns-without")
			b.ReportMetric(median(1), "ns-with")
			b.ReportMetric(100*(median(1)/median(0)-1), "%more")
		})
	}
}

func BenchmarkReadyWithAHundredThousandACLs(b *testing.B) {
	tenants := []string{"a", "b", "c", "d", "e"}
	config := strings.Replace(settings(b, rig.StartKafka(b).Bootstrap(), ""), "[a, b]", "["+strings.Join(tenants, ", ")+"]", 1)
	var admins []string
	for _, tenant := range tenants {
		admins = append(admins, tenant+"-admin")
	}
	config = regexp.MustCompile(`users: ".*"`).ReplaceAllLiteralString(config, fmt.Sprintf("users: %q", rig.UsersFile(b, admins...)))
	g := rig.StartGateway(b, config)
	for _, admin := range admins {
		addACLs(b, logIn(b, g, admin), access.MaxACLs)
	}
	for b.Loop() {
		b.StopTimer()
		g.Stop()
		b.StartTimer()
		g.Restart()
		g.AwaitReady()
	}
}
