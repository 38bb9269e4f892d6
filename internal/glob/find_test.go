package glob

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestFindAndPairsAgreeWithTryingEveryShortName(t *testing.T) {
	names := []string{""}
	for i := 0; len([]rune(names[i])) < 5; i++ {
		names = append(names, names[i]+"a", names[i]+"é", names[i]+"*", names[i]+"z")
	}
	random := rand.New(rand.NewPCG(1, 2))
	some := func(count int) (globs []Glob) {
		for range count {
			text := ""
			for range 1 + random.IntN(4) {
				text += []string{"a", "é", "*", "*", "?", `\*`}[random.IntN(6)]
			}
			globs = append(globs, Glob{text})
		}
		return globs
	}
	for range 2000 {
		all, none := some(2), some(random.IntN(3))
		fits := func(name string) bool {
			return name != "" && all[0].Match(name) && all[1].Match(name) && !Any(none, name)
		}
		name, found := Find(all, none)
		at := slices.IndexFunc(names, fits)
		if found && !fits(name) || !found && at >= 0 {
			t.Fatalf("all of %q and none of %q: got %q, %t", all, none, name, found)
		}
		paired := false
		for range Pairs(all) {
			paired = true
		}
		if found && !paired {
			t.Fatalf("Pairs leaves out %q, which both match %q", all, name)
		}
	}
}

func TestFindRulesNothingOutWhenItGivesUp(t *testing.T) {
	tail := strings.Repeat("?", 40)
	if name, found := Find([]Glob{{"*a" + tail}}, []Glob{{"*a" + tail[1:] + "?*"}}); name != "" || !found {
		t.Errorf("got %q, %t", name, found)
	}
}
