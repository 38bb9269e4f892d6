package rule

import "slices"

// AllowsStep reports whether a change from one number to another, which the bound does not allow, is a step toward the
// values that it does.
func (b *Bound) AllowsStep(before, after string) bool {
	goals := []float64{b.min, b.max}
	if len(b.oneOf) > 0 {
		goals = nil
	}
	for _, value := range b.oneOf {
		if n, ok := Amount(b.key, value); ok && b.Allows(value) {
			goals = append(goals, n)
		}
	}
	return !b.Allows(before) && isStep(b.key, before, after, goals...)
}

// IsStep reports whether a change from one number to another is a step toward a third that does not reach it.
func IsStep(key, before, after, wanted string) bool {
	goal, ok := Amount(key, wanted)
	return ok && !SameValue(key, before, wanted) && isStep(key, before, after, goal)
}

// isStep reports whether a change has a goal ahead of it, and passes none. One that stays in place counts.
func isStep(key, before, after string, goals ...float64) bool {
	from, fromIsNumber := Amount(key, before)
	to, toIsNumber := Amount(key, after)
	ahead := func(goal float64) bool { return from <= to && to < goal || from >= to && to > goal }
	passed := func(goal float64) bool { return min(from, to) < goal && goal < max(from, to) }
	return fromIsNumber && toIsNumber && slices.ContainsFunc(goals, ahead) && !slices.ContainsFunc(goals, passed)
}
