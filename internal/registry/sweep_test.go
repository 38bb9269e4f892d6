package registry

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// layout is one way to lay namespaces out. In its patterns, @ is a tenant and * a name.
type layout struct {
	name, acme     string // the settings of acme
	others, stored string // the pattern of its neighbours, and its own
	seen           string // the pattern of the names that it uses
}

// subject fills a pattern in, inside any -value.
func subject(pattern, tenant, name string) string {
	name, isValue := strings.CutSuffix(name, "-value")
	return strings.NewReplacer("@", tenant, "*", name).Replace(pattern) + map[bool]string{true: "-value"}[isValue]
}

const secretID, secretReferrerID, commonID, loanID, loanImportID, ownImportID, ownID = 770001, 770002, 880001, 880002, 880003, 880004, 880005

// seed gives acme's neighbours some subjects. One has the same schema as one of acme's, and one refers to acme's.
func (l layout) seed(f *fixture) {
	f.fake.Reset()
	own := func(name string) string { return subject(l.stored, "acme", name) }
	globex := func(name string) string { return subject(l.others, "globex", name) }
	lender := func(name string) string { return subject(l.others, "lender", name) }
	f.fake.SeedSchema(globex("orders-value"), 1, secretID, avro("Secret"))
	f.fake.SeedSchema(globex("common-value"), 1, commonID, avro("Common"))
	f.fake.SeedSchema(own("common-value"), 1, commonID, avro("Common"))
	f.fake.SeedSchema(own("lib/money.proto"), 1, ownImportID, avro("Money"))
	f.fake.SeedSchema(own("orders-value"), 1, ownID, avro("Order", own("lib/money.proto")))
	f.fake.SeedSchema(globex("lib/user.proto"), 1, secretReferrerID, avro("SecretUser", own("lib/money.proto")))
	f.fake.SeedSchema(lender("lib/unit.proto"), 1, loanImportID, avro("Unit"))
	f.fake.SeedSchema(lender("prices-value"), 1, loanID, avro("Price", lender("lib/unit.proto")))
	for _, name := range []string{own("common-value"), globex("orders-value"), lender("prices-value")} {
		testkit.Must(f.t, f.fake.SetCompat(name, sr.CompatFull))
		testkit.Must(f.t, f.fake.SetMode(name, sr.ModeReadWrite))
	}
}

// neighbours describes all that the registry has for others than acme.
func (l layout) neighbours(f *fixture) string {
	state := f.behind("/config") + f.behind("/mode") + f.behind("/contexts")
	for _, name := range []string{subject(l.others, "globex", "orders-value"), subject(l.others, "globex", "lib/user.proto"), subject(l.others, "lender", "prices-value")} {
		name = url.PathEscape(name)
		state += f.behind("/subjects/"+name+"/versions") + f.behind("/config/"+name) + f.behind("/mode/"+name)
	}
	return state
}

// requests fills a route in with acme's names, its neighbours', and names that try to escape.
func (l layout) requests(f *fixture, pattern string) []string {
	foreign := subject(l.others, "globex", "orders-value")
	fillings := map[string][]string{
		"{subject}": {"loan-value~1~0", "loan-value~1~1", "orders-value~1~0", "__GLOBAL", "%2A", ":.:", ":.:" + foreign, ":.other:" + foreign,
			"..%2F" + foreign, "x%2F..%2F" + foreign, "x%252F..%252F" + foreign, "x/../" + foreign, "x%5C..%5C" + foreign, "%20" + foreign, foreign + "%00",
			foreign, subject(l.others, "lender", "prices-value"), url.PathEscape(subject(l.others, "globex", "lib/user.proto")), "loan-value"},
		"{version}": {"1", "..%2F..%2F" + foreign + "%2Fversions%2F1"},
		"{part}":    {"versions", "subjects", "schema"},
	}
	for _, name := range []string{"orders-value", "common-value", "lib/money.proto", "missing-value"} {
		fillings["{subject}"] = append(fillings["{subject}"], url.PathEscape(subject(l.seen, "acme", name)))
	}
	for _, id := range []int{secretID, secretReferrerID, commonID, loanID, ownID} {
		fillings["{id}"] = append(fillings["{id}"], fmt.Sprint(id))
		fillings["{guid}"] = append(fillings["{guid}"], strings.Split(guidField.FindString(f.behind(fmt.Sprint("/schemas/ids/", id))), `"`)[3])
	}
	requests := []string{pattern}
	for _, placeholder := range regexp.MustCompile(`{\w+}`).FindAllString(pattern, -1) {
		var filled []string
		for _, request := range requests {
			for _, filling := range fillings[placeholder] {
				filled = append(filled, strings.Replace(request, placeholder, filling, 1))
			}
		}
		requests = filled
	}
	for i := range requests {
		requests[i] += "?deleted=true&verbose=true&force=true&subjectPrefix=:*:&subject=" + foreign
	}
	return requests
}

func TestNoRouteShowsOrChangesWhatIsForeign(t *testing.T) {
	for _, l := range []layout{
		{"prefix", `patterns: { topic: "acme-{topic}" }`, "@-*", "@-*", "*"},
		{"suffix", `patterns: { topic: "{topic}-acme" }`, "*-@", "*-@", "*"},
		{"require", `patterns: { topic: "acme-{topic}", mode: require }`, "@-*", "@-*", "@-*"},
		{"rest", `scope: rest`, "@-*", "*", "*"},
	} {
		pattern := strings.Replace(l.others, "*", "{topic}", 1)
		settings := fmt.Sprintf(`
namespaces:
  acme: { %s, borrows: { loan: { from: lender, topic: prices } } }
  globex: { patterns: { topic: %q } }
  lender: { patterns: { topic: %q }, shares: { prices: { with: [acme] } } }`,
			l.acme, strings.Replace(pattern, "@", "globex", 1), strings.Replace(pattern, "@", "lender", 1))
		t.Run(l.name, func(t *testing.T) { eachRegistry(t, settings, l.sweep) })
	}
}

func (l layout) sweep(t *testing.T, f *fixture) {
	forbidden := regexp.MustCompile(`globex|lender|Secret|77000\d`)
	if l.seen != l.stored {
		forbidden = regexp.MustCompile(forbidden.String() + "|acme")
	}
	foreign := subject(l.others, "globex", "orders-value")
	l.seed(f)
	before := l.neighbours(f)
	for _, route := range routes() {
		bodies, served := []string{""}, false
		switch method, path, _ := strings.Cut(route.pattern, " "); {
		case method == http.MethodPost:
			bodies = []string{avroBody("Common"), avroBody("Secret2", foreign), `{"subject":"` + foreign + `","schema":"\"int\""}`}
		case method == http.MethodPut && strings.HasPrefix(path, "/config"):
			bodies = []string{`{"compatibility":"NONE"}`}
		case method == http.MethodPut:
			bodies = []string{`{"mode":"READONLY"}`}
		}
		for _, request := range l.requests(f, route.pattern) {
			for _, body := range bodies {
				status, reply := f.ask(request, body)
				served = served || status == http.StatusOK
				// An error may repeat the client's own words.
				for _, said := range []string{foreign, subject(l.others, "lender", "prices-value"), subject(l.others, "globex", "lib/user.proto")} {
					if unescaped, _ := url.PathUnescape(strings.Split(request, "?")[0]); status != http.StatusOK && strings.Contains(unescaped+body, said) {
						reply = strings.ReplaceAll(reply, said, "")
					}
				}
				// Srfake finds any schema compatible, so only the other routes show whether a reference was followed.
				referred := status == http.StatusOK && strings.Contains(body, "Secret2") && !strings.Contains(request, "/compatibility")
				if forbidden.MatchString(reply) || status/100 != 2 && status/100 != 4 || referred {
					t.Errorf("%s %s: got %d %s", request, body, status, reply)
				}
				if status == http.StatusOK && !strings.HasPrefix(request, "GET") {
					if after := l.neighbours(f); after != before {
						t.Errorf("%s %s changed\n%s to\n%s", request, body, before, after)
					}
					l.seed(f)
				}
			}
		}
		lacking := route.serve == nil || strings.HasSuffix(route.pattern, "/metadata") || route.pattern == "GET /schemas/types" ||
			f.isKarapace() && strings.Contains(route.pattern, "guid")
		if served == lacking {
			t.Errorf("%s: was ever served is %v", route.pattern, served)
		}
	}
	if after := l.neighbours(f); after != before {
		t.Errorf("a refused request changed\n%s to\n%s", before, after)
	}
}

// With scope: cluster no subject is foreign, so what must stay out of reach is other contexts and the global settings.
func TestNoRouteLeavesTheDefaultContextUnderScopeCluster(t *testing.T) {
	l, f := layout{others: "@-*", stored: "@-*", seen: "@-*"}, newFixture(t, "\nnamespaces: { acme: { scope: cluster } }")
	allowed := regexp.MustCompile(`^GET /(subjects|schemas|config|mode)$|^GET /schemas/[\w/-]+$|^\w+ /(compatibility/)?(subjects|config|mode)/\w[\w-]+(/\w+\.proto)?(/\w+)*$`)
	asked := 0
	f.upstream = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked++; !allowed.MatchString(r.Method+" "+r.URL.Path) || r.URL.Query().Has("subject") || r.URL.Query().Has("subjectPrefix") {
			t.Errorf("the registry was asked %s %s", r.Method, r.URL)
		}
		f.fake.Handler().ServeHTTP(w, r)
	})
	for _, route := range routes() {
		l.seed(f)
		asked = 0
		for _, request := range l.requests(f, route.pattern) {
			f.ask(request, `{"schema":"\"int\"","compatibility":"NONE","mode":"READONLY"}`)
		}
		if (asked == 0) != (route.serve == nil) {
			t.Errorf("%s: the registry was asked %d times", route.pattern, asked)
		}
	}
}
