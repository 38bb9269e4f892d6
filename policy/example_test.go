package policy_test

import (
	"fmt"

	"github.com/topicwarden/topicwarden/policy"
)

// A verdict may hold violations of policies that only audit. They are reported, and refuse nothing.
func ExampleVerdict_Refusal() {
	verdict := policy.Verdict{
		{Policy: "trial", Rule: "partitions", Audit: true},
		{Policy: "house-style", Rule: "naming.pattern"},
	}
	fmt.Println(verdict.Refusal().Rule)
	fmt.Println(verdict[:1].Refusal() == nil)
	// Output:
	// naming.pattern
	// true
}
