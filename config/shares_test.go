package config_test

import (
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
)

// twoTeams is a config with the settings of shop and of stats, beside a namespace that has the rest.
func twoTeams(shop, stats string) string {
	return `clusters:
  main: {bootstrap: 'kafka:9092', patterns: {topic: '{tenant}-{topic}'}, store: {}}
  far: {bootstrap: 'far:9092', patterns: {topic: '{tenant}-{topic}'}}
listeners: [{address: 9192, namespace: shop}]
namespaces:
  shop: {cluster: main, tenant: shop, ` + shop + `}
  stats: {cluster: main, tenant: stats, ` + stats + `}
  away: {cluster: far, tenant: away, shares: {orders: {with: '*'}}}
  rest:
    cluster: main
    patterns: {topic: '{topic}'}
    scope: rest
    shares: {old: {with: stats}, shop-orders: {with: stats}, _topicwarden.acls: {with: stats}}`
}

func TestAShareTakesBothSides(t *testing.T) {
	const offer, borrow = "shares: {orders: {with: stats}}", "borrows: {in: {from: shop, topic: orders}}"
	for _, c := range []struct {
		shop, stats, physical, warning string
		writable                       bool
	}{
		{shop: offer, stats: borrow, physical: "shop-orders"},
		{shop: "shares: {orders: {with: 'st*', access: write}}", stats: borrow, physical: "shop-orders", writable: true},
		{shop: "shares: {'{tenant}.a': {with: stats}}", stats: "borrows: {in: {from: shop, topic: shop.a}}", physical: "shop-shop.a"},
		{shop: "shares: {in: {with: stats}}", stats: "borrows: {in: {from: shop}}", physical: "shop-in"},
		{shop: offer + ", aliases: {topics: {orders: {name: OLD}}}", stats: borrow, physical: "OLD"},
		{stats: "borrows: {in: {from: rest, topic: old}}", physical: "old"},
		{shop: offer},
		{stats: "borrows: {in: {from: stats}}"},
		{stats: borrow, warning: "do not offer it"},
		{shop: "shares: {orders: {with: rest}}", stats: borrow, warning: "do not offer it"},
		{shop: "shares: {orders: {with: stast}}", warning: "no such namespace"},
		{stats: "borrows: {in: {from: gone}}", warning: "no such namespace"},
		{stats: "borrows: {in: {from: away, topic: orders}}", warning: "different clusters"},
		{stats: "borrows: {in: {from: rest, topic: shop-orders}}", warning: "not in this namespace"},
		{stats: "borrows: {in: {from: rest, topic: _topicwarden.acls}}", warning: "not in this namespace"},
		{shop: offer, stats: borrow + ", aliases: {topics: {o: {name: shop-orders, read_only: true}}}", warning: "one to one"},
		{shop: offer + ", aliases: {topics: {orders: {name: stats-x}}}", stats: borrow, warning: "belongs to stats"},
		{stats: "aliases: {topics: {o: {name: shop-orders}}}", warning: "use shares and borrows"},
		{stats: "aliases: {topics: {o: {name: shop-orders, read_only: true}, p: {name: OLD}, q: {name: stats-r}}}"},
	} {
		s := parse(t, twoTeams(c.shop, c.stats), ".")
		stats, warnings := s.Namespace("stats"), strings.Join(s.Warnings, "\n")
		alias, b := stats.Topics.Aliases()["in"], stats.Borrows["in"]
		lent := c.physical != ""
		if alias.Name != c.physical || alias.ReadOnly != lent || (b.Owner != nil) != lent || b.Writable != c.writable {
			t.Errorf("%+v: got the alias %+v and the borrow %+v", c, alias, b)
		}
		if !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%+v: got the warnings %q", c, warnings)
		}
	}
}

func TestMistakesInSharesAreNamed(t *testing.T) {
	for stats, want := range map[string]string{
		"borrows: {a: {from: shop}}, shares: {a: {with: rest}}":                         "only a topic's owner",
		"aliases: {topics: {a: {name: b, read_only: true}}}, shares: {a: {with: rest}}": "only a topic's owner",
		"aliases: {topics: {a: {name: b}}}, borrows: {a: {from: shop}}":                 "is an alias too",
		"borrows: {stats: {from: shop}, '{tenant}': {from: rest}}":                      "given twice",
		"shares: {'orders.*': {with: shop}}":                                            `"orders.*"`,
		"shares: {a: {with: []}}":                                                       "the list is empty",
		"borrows: {a: {from: 'shop-{environment}'}}":                                    "does not set",
	} {
		if _, err := config.Parse([]byte(twoTeams("", stats)), "."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", stats, err, want)
		}
	}
}
