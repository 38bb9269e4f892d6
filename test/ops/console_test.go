//go:build ops

package ops

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// The steps share a broker, a gateway and the operator's tab. The last two change what the others look at.
func TestTheConsoleOnRealKafka(t *testing.T) {
	t.Parallel()
	pl := startPlatform(t)
	p := open(t, "http://anyone:sesame@"+pl.gateway.Admin)
	for _, step := range []struct {
		name string
		run  func(*platform, page)
	}{
		{"a thousand namespaces sort and filter", namespacesSortAndFilter},
		{"a topic's page has its producers, groups and every count", topicPageIsComplete},
		{"clients and permissions have pages", clientsAndPermissionsHavePages},
		{"a client's text stays text", textStaysText},
		{"a full quota refuses a name", fullQuotaRefuses},
		{"selected text freezes nothing", selectionFreezesNothing},
		{"Back changes the view", backChangesTheView},
		{"a link to nothing says so", unknownLinksSaySo},
		{"a click outlasts a redraw", clickOutlastsRedraw},
		{"a topic far down the table opens in view", farTopicOpensInView},
		{"a recreated topic has no writes", recreatedTopicHasNoWrites},
		{"no route gives a tenant anything of a neighbour", noRouteLeaks},
		{"a tenant's pages stay within its grants", tenantPagesStayWithinGrants},
		{"an outage leaves no old figures", outageLeavesNoOldFigures},
		{"a refused token is no outage", refusedTokenIsNoOutage},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(pl, p.in(t)) })
	}
}

const firstRow = "tbody tr:first-child"

func namespacesSortAndFilter(pl *platform, p page) {
	p.shows("#namespaces", "1,000", "acme-{topic}", "4 of 4")
	testkit.Must(p.t, pl.client(p.t, "team998-app", "last").Ping(p.t.Context()))
	p.wideAndNarrow(func(int64) {
		p.click(`th [name="Violations"]`)
		p.shows(firstRow, "acme")
		p.click(`th [name="Namespace"]`)
		p.shows(`th[aria-sort="ascending"]`, "Namespace")
		p.click(`th [name="Namespace"]`)
		p.shows(firstRow, "team998")
		p.shows(firstRow+` [data-title="Connections"]`, "1")
		p.fill("#namespaces input", "TEAM50 ")
		p.shows(firstRow, "team509")
		if rows := p.count("tbody tr"); rows != 11 {
			p.t.Errorf("the filter leaves %d rows, not team50 and team500 to team509", rows)
		}
		p.fill("#namespaces input", "\b")
	})
	p.click(`th [name="Namespace"]`)
	p.shows(firstRow, "acme")
	p.fits("namespaces")
}

func topicPageIsComplete(_ *platform, p page) {
	p.visit("namespace=acme&view=topics")
	p.wideAndNarrow(func(int64) {
		p.shows("#topics", "acme-shop.orders", "gold", "Compliant", "Violating", "borrowed", "Recent writes", "1,278 records")
		p.lacks("Records")
	})
	p.fits("topics")
	p.click(`#topics a[href$="shop.orders"]`)
	p.wideAndNarrow(func(int64) {
		p.shows("#producers", "checkout", "acme-ci", "kgo")
		if producers := eval[string](p, `document.querySelector("#producers").innerText`); strings.Contains(producers, "globex") {
			p.t.Errorf("a borrower whose write was refused is among the producers: %s", producers)
		}
		p.shows("#size", "12", "kB", "1,278")
		p.shows("#groups", "mailer", "Lag 100", "secretgroup", "in globex")
		p.shows("#consumers", "mail-sender", "secret-reader")
		p.shows("#compliance", "gold", "Compliant")
		p.shows("#violations", "acme-mailer", "access.write")
		for partition := range 12 {
			p.shows(fmt.Sprintf(".spread li:nth-child(%d)", partition+1), fmt.Sprint(101+partition))
		}
	})
	p.fits("topic")
	p.visit("namespace=acme&topic=" + longTopic)
	p.wideAndNarrow(func(int64) { p.shows(".spread li:last-child", "129", "2,000") })
	p.fits("long-topic")
	p.visit("namespace=acme&topic=shop.drifted")
	p.shows("#compliance", "Violating", "retention.ms")
}

func clientsAndPermissionsHavePages(_ *platform, p page) {
	p.visit("namespace=acme&view=clients")
	p.shows("#clients", "checkout", "kgo", "127.0.0.1", "shop.orders", "shop.prices", "all replicas")
	p.fits("clients")
	p.fill("#clients input", "mail-sender")
	p.shows(firstRow+` [data-title="Groups"]`, "mailer")
	p.shows(firstRow+` [data-title="Reads"]`, "shop.orders")
	p.fill("#clients input", "\b")

	p.click(`nav a[href$="permissions"]`)
	p.shows("#grants", "acme-ci", "admin", "acme-mailer", "Read", "on group mailer")
	p.shows("#acls", "User:acme-intern", "Allow", "prefix shop.drifted")
	p.fits("permissions")
	p.visit("namespace=team1&view=permissions")
	p.shows("main", "everyone in it may do everything")
}

func textStaysText(_ *platform, p page) {
	expectNoMarkup := func(selector string, texts ...string) {
		p.shows(selector, texts...)
		if p.count("#planted") > 0 || run(p, chromedp.Title()) == "planted" {
			p.t.Errorf("a client's text became markup in %s", selector)
		}
	}
	p.visit("namespace=acme&view=clients")
	expectNoMarkup("#clients", markupClientID)
	p.visit("namespace=acme")
	expectNoMarkup("#violations", markupClientID, markupGroup)
	p.try(markupClientID)
	expectNoMarkup("#explanation", markupClientID, "Refused")
	p.fits("markup")
}

func fullQuotaRefuses(_ *platform, p page) {
	p.wideAndNarrow(func(int64) {
		p.visit("namespace=globex")
		p.shows("h1", "globex")
		p.try("shop.fifth")
		p.shows("#explanation", "Allowed", "globex-shop.fifth")
		p.visit("namespace=acme")
		p.shows("#quotas", "4 of 4")
		p.lacks("Allowed")
		p.try("shop.fifth")
		p.shows("#explanation", "Refused", "quota")
		p.try("shop.orders")
		p.shows("#explanation", "Exists already")
	})
}

func selectionFreezesNothing(pl *platform, p page) {
	client, written := pl.client(p.t, "globex-app", "secret-client"), 0
	p.wideAndNarrow(func(int64) {
		p.visit("namespace=globex&view=topics")
		p.shows("#topics", "globex-secret.plans")
		p.do(chromedp.Evaluate[chromedp.Void](`getSelection().selectAllChildren(document.querySelector("#topics code"))`))
		selected := eval[string](p, "String(getSelection())")
		write(p.t, client, "secret.plans", 0, 21)
		written += 21
		p.shows("#topics", fmt.Sprint(written, " records"))
		if now := eval[string](p, "String(getSelection())"); now != selected || now == "" {
			p.t.Errorf("the selection was %q, and is %q after a redraw", selected, now)
		}
		p.visit("namespace=acme&view=topics")
		p.shows("h1", "acme")
		p.lacks("secret.plans")
		p.shows("#topics", "shop.drifted")
	})
}

func backChangesTheView(_ *platform, p page) {
	back := chromedp.Evaluate[chromedp.Void]("history.back()")
	p.wideAndNarrow(func(int64) {
		p.click(".brand")
		p.click(`#namespaces a[href$="=acme"]`)
		p.click(`nav a[href$="topics"]`)
		p.fill("#topics input", "drift")
		p.click(`#topics a[href$="shop.drifted"]`)
		p.shows("#flow", "shop.drifted")
		p.do(back)
		p.shows("#topics", "shop.drifted")
		p.lacks("Producers", "shop.orders") // the filter is still set
		p.fill("#topics input", "\b")
		p.do(back)
		p.shows("#traffic", "Produce")
		p.do(back)
		p.shows("#namespaces", "globex")
	})
}

func unknownLinksSaySo(_ *platform, p page) {
	p.wideAndNarrow(func(int64) {
		for address, answer := range map[string]string{
			"namespace=initech":                `There is no namespace "initech"`,
			"namespace=acme&topic=shop.absent": `There is no topic "shop.absent" in acme`,
			"namespace=acme&view=constructor":  `There is no page "constructor"`,
		} {
			p.visit(address)
			p.shows("main", answer)
			if p.count(".panel") > 0 {
				p.t.Errorf("%s shows something else too:\n%s", address, p.text("main"))
			}
		}
	})
	p.fits("unknown")
}

// While the button is down on team1, a team below it gets a connection, which would sort it above.
func clickOutlastsRedraw(pl *platform, p page) {
	p.visit("")
	p.click(`th [name="Connections"]`)
	rising := []string{"team2", "team3"}
	p.wideAndNarrow(func(int64) {
		p.visit("")
		release := p.press(`#namespaces a[href$="=team1"]`)
		testkit.Must(p.t, pl.client(p.t, rising[0]+"-app", "riser").Ping(p.t.Context()))
		p.shows(fmt.Sprintf(`tr:has(a[href$="=%s"]) [data-title="Connections"]`, rising[0]), "1")
		release()
		p.shows("h1", "team1")
		rising = rising[1:]
	})
}

func farTopicOpensInView(_ *platform, p page) {
	p.visit("namespace=team1&view=topics")
	p.shows("#topics", "100 of 105")
	p.click("#topics .more button")
	p.wideAndNarrow(func(int64) {
		p.visit("namespace=team1&view=topics")
		p.click(`#topics a[href$="log.105"]`)
		p.shows("#flow", "team1-log.105")
		if top := eval[float64](p, `document.querySelector("#flow h2").getBoundingClientRect().top`); top < 0 || top > 400 {
			p.t.Errorf("the topic's heading is %v pixels from the top of the window", top)
		}
	})
	p.do(chromedp.Reload())
	p.shows("#flow", "team1-log.105")
}

// The topic is recreated on the brokers, so the gateway sees no deletion.
func recreatedTopicHasNoWrites(pl *platform, p page) {
	p.visit("namespace=acme&topic=shop.reborn")
	p.shows("#writes", "77 records")
	admin := pl.kafka.Admin(p.t)
	_, err := admin.DeleteTopic(p.t.Context(), "acme-shop.reborn")
	testkit.Must(p.t, err)
	create(p.t, admin, 1, "acme-shop.reborn")
	p.wideAndNarrow(func(int64) {
		p.shows("#writes", "No writes")
		p.shows("#size", "Offsets kept\n0")
	})
}

func outageLeavesNoOldFigures(pl *platform, p page) {
	p.visit("namespace=acme&topic=shop.orders")
	p.shows("#groups", "Lag 100")
	p.shows("#status", "Ready")
	pl.kafka.Brokers[0].Kill()
	p.wideAndNarrow(func(int64) {
		p.shows("#status", "Kafka is down")
		p.shows("main", "The brokers of cluster main do not answer", "Cannot list the topics")
		p.lacks("Ready", "Lag 100", "1,278")
	})
	p.fits("outage")
	p.visit("namespace=globex")
	p.shows("#quotas", "? of 10")
	p.try("shop.new")
	p.shows("#explanation", "Quota not known")

	pl.kafka.Brokers[0].Restart(p.t)
	p.visit("namespace=acme&topic=shop.orders")
	p.shows("#status", "Ready")
	p.shows("#compliance", "Compliant")
	p.lacks("do not answer")
}

func refusedTokenIsNoOutage(pl *platform, p page) {
	p.visit("namespace=acme")
	p.shows("h1", "acme")
	pl.gateway.WriteConfig(p.t, strings.Replace(pl.config, "sesame", "another", 1))
	expectRefusal(p)
	p.fits("refused")
}

func expectRefusal(p page) {
	p.t.Helper()
	p.wideAndNarrow(func(int64) {
		p.shows("#status", "Not signed in")
		p.shows("main", "no longer accepts your token or login", "Sign in again")
		p.lacks("Unreachable", "does not answer", "acme")
	})
}
