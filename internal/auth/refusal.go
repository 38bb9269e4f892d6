package auth

import "fmt"

// Rule is why a login was refused. The list is fixed, so it is fit for a metric label.
type Rule string

// The rules.
const (
	BadCredentials     Rule = "bad_credentials"
	BadToken           Rule = "bad_token"
	BadCertificate     Rule = "bad_certificate"
	BadMechanism       Rule = "bad_mechanism"
	BadExchange        Rule = "bad_exchange" // malformed, or out of order
	UnknownPrincipal   Rule = "unknown_principal"
	AmbiguousPrincipal Rule = "ambiguous_principal"
	UncertainPrincipal Rule = "uncertain_principal"
	BlockedPrincipal   Rule = "blocked_principal"
	ChangedPrincipal   Rule = "changed_principal"
)

// Refusal is a login that failed by the client's fault. Any other error is the gateway's or the broker's failure,
// and must not reach the client as a failed login: clients do not retry those.
type Refusal struct {
	Rule Rule
	// Claimed is who the client said it is, if that is known. It is the peer's own text.
	Claimed string
	// Public is all that the client is told.
	Public string
	// Private is what only the operator is told. It may be empty.
	Private string
}

func (r *Refusal) Error() string {
	if r.Private == "" {
		return r.Public
	}
	return r.Public + ": " + r.Private
}

func refuse(rule Rule, claimed, format string, args ...any) *Refusal {
	return &Refusal{Rule: rule, Claimed: truncate(claimed), Public: fmt.Sprintf(format, args...)}
}

// withPrivate adds the detail that only the operator is told.
func (r *Refusal) withPrivate(private string) *Refusal {
	r.Private = private
	return r
}

// truncate bounds what an unauthenticated client can put into the log.
func truncate(text string) string {
	const most = 256
	if len(text) > most {
		return text[:most] + "..."
	}
	return text
}
