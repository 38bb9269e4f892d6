package glob

import (
	"iter"
	"slices"
	"strings"
)

// maxSearch bounds the steps of one Find. A glob such as *a???????????? would need exponentially many.
const maxSearch = 200_000

// Find returns a name that matches every glob of all, and no glob of none. If the globs are too intricate to decide,
// it reports true with an empty name, so false always means that there is no such name.
func Find(all, none []Glob) (name string, found bool) {
	none = slices.DeleteFunc(slices.Clone(none), func(g Glob) bool { return slices.ContainsFunc(all, g.PlainlyApart) })
	for _, g := range all {
		if slices.Contains(none, g) || slices.ContainsFunc(all, g.PlainlyApart) {
			return "", false
		}
	}
	fits := func(name string) bool {
		return name != "" && !Any(none, name) && !slices.ContainsFunc(all, func(g Glob) bool { return !g.Match(name) })
	}
	for _, g := range all {
		if name := g.Example("x"); fits(name) {
			return name, true
		}
	}
	return search(slices.Concat(all, none), len(all), fits)
}

// The steps of an automaton that are not a literal character.
const (
	anyRun rune = -1 - iota
	anyOne
	end
)

// automaton has the steps of several globs, one after the other, each closed by end. A state is the positions in it
// that a name can have reached, in order.
type automaton []rune

// search tries ever longer names, one for each state. The first required globs must all stay able to match.
func search(globs []Glob, required int, fits func(string) bool) (string, bool) {
	var steps automaton
	var starts, first []rune
	for _, g := range globs {
		starts = append(starts, rune(len(steps)))
		steps = append(append(steps, g.steps()...), end)
		first = steps.enter(first, starts[len(starts)-1])
	}
	starts = append(starts, rune(len(steps)))
	alive := func(state []rune) bool {
		for i := range required {
			if at, _ := slices.BinarySearch(state, starts[i]); at == len(state) || state[at] >= starts[i+1] {
				return false
			}
		}
		return true
	}
	type candidate struct {
		name  string
		state []rune
	}
	seen, work := map[string]bool{}, 0
	for queue := []candidate{{"", first}}; len(queue) > 0; queue = queue[1:] {
		for _, c := range steps.choices(queue[0].state) {
			next := candidate{queue[0].name + string(c), steps.next(queue[0].state, c)}
			if work += len(queue[0].state) + len(globs); work > maxSearch || len(steps) >= 0xd800 { // a key is made of runes
				return "", true
			}
			if seen[string(next.state)] || !alive(next.state) {
				continue
			}
			if fits(next.name) {
				return next.name, true
			}
			seen[string(next.state)], queue = true, append(queue, next)
		}
	}
	return "", false
}

func (g Glob) steps() (steps []rune) {
	escaped := false
	for _, c := range g.text {
		switch {
		case escaped:
			steps, escaped = append(steps, c), false
		case c == '\\':
			escaped = true
		case c == '*':
			steps = append(steps, anyRun)
		case c == '?':
			steps = append(steps, anyOne)
		default:
			steps = append(steps, c)
		}
	}
	return steps
}

// enter adds a position to a state, and those after it that stars which match nothing lead to.
func (a automaton) enter(state []rune, at rune) []rune {
	for ; a[at] == anyRun; at++ {
		state = append(state, at)
	}
	return append(state, at)
}

func (a automaton) next(state []rune, c rune) (next []rune) {
	for _, at := range state {
		switch a[at] {
		case anyRun:
			next = a.enter(next, at)
		case anyOne, c:
			next = a.enter(next, at+1)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

// choices returns the characters that a state tells apart: one that no glob expects there, and those that one does.
func (a automaton) choices(state []rune) (choices []rune) {
	for _, at := range state {
		if a[at] >= 0 && !slices.Contains(choices, a[at]) {
			choices = append(choices, a[at])
		}
	}
	other := 'a'
	for slices.Contains(choices, other) {
		other++
	}
	return append(choices, other)
}

// PlainlyApart reports whether the two begin or end differently, so that no name matches both.
func (g Glob) PlainlyApart(other Glob) bool {
	a, b := g.text, other.text
	for i := 0; i < min(len(a), len(b)) && isLiteral(a[i]) && isLiteral(b[i]); i++ {
		if a[i] != b[i] {
			return true
		}
	}
	for i, j := len(a)-1, len(b)-1; min(i, j) >= 0 && isLiteral(a[i]) && isLiteral(b[j]); i, j = i-1, j-1 {
		if a[i] != b[j] {
			return true
		}
	}
	return false
}

func isLiteral(c byte) bool { return c != '*' && c != '?' && c != '\\' }

// Pairs yields the indexes of every two globs that are not plainly apart. It is quick where they begin differently.
func Pairs(globs []Glob) iter.Seq2[int, int] {
	order, prefixes := make([]int, len(globs)), make([]string, len(globs))
	for i, g := range globs {
		order[i], prefixes[i] = i, g.text[:strings.IndexAny(g.text+"*", `*?\`)]
	}
	slices.SortStableFunc(order, func(i, j int) int { return strings.Compare(prefixes[i], prefixes[j]) })
	return func(yield func(int, int) bool) {
		for at, i := range order {
			for _, j := range order[at+1:] {
				if !strings.HasPrefix(prefixes[j], prefixes[i]) {
					break
				}
				if !globs[i].PlainlyApart(globs[j]) && !yield(i, j) {
					return
				}
			}
		}
	}
}
