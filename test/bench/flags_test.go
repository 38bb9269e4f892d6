//go:build bench && linux

package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// The package comment describes the flags. Only flag parsing writes to these.
var (
	loadsFlag       = flag.String("loads", "", "comma-separated loads; default all")
	routesFlag      = flag.String("routes", "", "comma-separated routes; default all")
	rounds          = flag.Int("rounds", 5, "turns for each route at each load")
	duration        = flag.Duration("duration", 800*time.Millisecond, "length of a turn")
	profileDir      = flag.String("profile", "", "folder for the gateway's profiles")
	chartFile       = flag.String("chart", "", "file for the SVG chart")
	binary          = flag.String("binary", "", "gateway binary; default a fresh build")
	brokerPort      = flag.Int("broker-port", 0, "one more port for the broker, for -proxy")
	externalProxies externalProxyList
)

func TestMain(m *testing.M) {
	flag.Var(&externalProxies, "proxy", "NAME,ADDRESS,PID of another running proxy")
	flag.Parse()
	switch {
	case *rounds < 1 || *duration <= 0:
		fmt.Fprintln(os.Stderr, "-rounds and -duration must be above zero")
	case len(externalProxies) > 0 && *brokerPort == 0:
		fmt.Fprintln(os.Stderr, "-proxy needs -broker-port: the port on 127.0.0.1 that the proxy has as its upstream")
	default:
		os.Exit(m.Run())
	}
	os.Exit(2)
}

// externalProxyList is the proxies that someone else started.
type externalProxyList []*route

func (g *externalProxyList) String() string { return "" }

func (g *externalProxyList) Set(text string) error {
	parts := strings.Split(text, ",")
	if len(parts) != 3 || slices.Contains(ownRoutes(), parts[0]) {
		return fmt.Errorf("want NAME,ADDRESS,PID with a name other than %v", ownRoutes())
	}
	pid, err := strconv.Atoi(parts[2])
	if _, missing := os.Stat("/proc/" + parts[2]); err != nil || missing != nil {
		return fmt.Errorf("no process has the id %q", parts[2])
	}
	*g = append(*g, &route{name: parts[0], bootstrap: parts[1], pid: pid})
	return nil
}

// choose returns the names that a flag lists, or all if it lists none.
func choose(t *testing.T, list string, all []string) []string {
	if list == "" {
		return all
	}
	chosen := strings.Split(list, ",")
	for _, name := range chosen {
		if !slices.Contains(all, name) {
			t.Fatalf("%q is not one of %s", name, strings.Join(all, ", "))
		}
	}
	return slices.DeleteFunc(all, func(name string) bool { return !slices.Contains(chosen, name) })
}
