//go:build ops

package ops

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func (pl *platform) consoleOf(user string) string {
	return "http://" + url.UserPassword(user, rig.Password).String() + "@" + pl.console
}

// get returns the status and the body.
func get(t *testing.T, address string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	testkit.Must(t, err)
	reply, err := http.DefaultClient.Do(request)
	testkit.Must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	testkit.Must(t, err)
	return fmt.Sprint(reply.StatusCode, " ", string(body))
}

// routes reads the API's routes from their source, so that a new one is tested too.
func routes(t *testing.T) (all []string) {
	source, err := os.ReadFile("../../internal/admin/console/console.go")
	testkit.Must(t, err)
	for _, match := range regexp.MustCompile(`"GET (/api/v1/[^"]+)"`).FindAllStringSubmatch(string(source), -1) {
		all = append(all, match[1])
	}
	if len(all) < 10 {
		t.Fatalf("found only the routes %q", all)
	}
	return all
}

func fillRoute(route, namespace, topic string) string {
	return strings.NewReplacer("{namespace}", namespace, "{topic}", topic).Replace(route) + "?topic=" + topic
}

func noRouteLeaks(pl *platform, p page) {
	t, operator := p.t, "http://anyone:sesame@"+pl.gateway.Admin
	foreign := `globex|secret|team\d|acme-shop|\.yaml|` + regexp.QuoteMeta(pl.kafka.Bootstrap())
	forbidden := map[string]*regexp.Regexp{
		"acme-ci":     regexp.MustCompile(foreign),
		"acme-mailer": regexp.MustCompile(foreign + `|drifted|reborn|longlong|books|pricer|pricing|planted|intern`),
	}
	for _, route := range routes(t) {
		if strings.Contains(route, "{namespace}") {
			testkit.Await(t, "the operator to get globex's own from "+route, func() bool {
				answer := get(t, operator+fillRoute(route, "globex", "secret.plans"))
				return strings.HasPrefix(answer, "200") && strings.Contains(answer, "globex")
			})
		}
		for user, pattern := range forbidden {
			console := pl.consoleOf(user)
			if answer := get(t, console+fillRoute(route, "acme", "shop.orders")); !strings.HasPrefix(answer, "200") && !strings.HasSuffix(route, "/activity") {
				t.Errorf("%s does not get its own from %s: %s", user, route, answer)
			}
			for _, topic := range []string{"shop.orders", "shop.prices", "shop.new", "illegal!"} {
				if answer := get(t, console+fillRoute(route, "acme", topic)); pattern.MatchString(answer) {
					t.Errorf("%s gets %q from %s: %s", user, pattern.FindString(answer), route, answer)
				}
			}
			neighbour, nobody := get(t, console+fillRoute(route, "globex", "secret.plans")), get(t, console+fillRoute(route, "initech", "secret.plans"))
			if strings.Contains(route, "{namespace}") && (!strings.HasPrefix(neighbour, "404") || neighbour != strings.ReplaceAll(nobody, "initech", "globex")) {
				t.Errorf("%s tells %s a neighbour from nobody:\n%s%s", route, user, neighbour, nobody)
			}
		}
		if answer := get(t, "http://"+pl.console+fillRoute(route, "acme", "shop.orders")); !strings.HasPrefix(answer, "401") {
			t.Errorf("%s without a login: %s", route, answer)
		}
	}
	for _, path := range []string{"/metrics", "/readyz", "/debug/pprof/", "/api/v1/namespaces/acme/activity"} {
		if answer := get(t, pl.consoleOf("acme-ci")+path); !strings.HasPrefix(answer, "404") {
			t.Errorf("a tenant gets %s: %s", path, answer)
		}
	}
}

func tenantPagesStayWithinGrants(pl *platform, operator page) {
	p := open(operator.t, pl.consoleOf("acme-mailer"))
	for _, each := range []struct{ name, address, selector, text string }{
		{"overview", "", "#violations", `lacks WRITE on topic "shop.orders"`},
		{"topics", "view=topics", "#topics", "shop.orders"},
		{"topic", "namespace=acme&topic=shop.orders", "#groups", "Lag 100"},
		{"clients", "namespace=acme&view=clients", "#clients", "mail-sender"},
		{"permissions", "namespace=acme&view=permissions", "#grants", "on group mailer"},
	} {
		p.visit(each.address)
		p.wideAndNarrow(func(int64) {
			p.shows(each.selector, each.text)
			p.lacks("globex", "secret", "acme-shop", "drifted", "books", "intern", "All namespaces", "Metrics", "undefined")
		})
		p.fits("tenant-" + each.name)
	}
	p.visit("namespace=acme&topic=shop.drifted")
	p.shows("main", `There is no topic "shop.drifted"`)
	p.visit("namespace=globex")
	p.shows("main", `There is no namespace "globex"`)
	p.click(".up")
	p.try("shop.new")
	p.shows("#explanation", "Refused", "lacks CREATE")

	pl.gateway.EditConfig(p.t, "nobody", "acme-mailer")
	expectRefusal(p)
}
