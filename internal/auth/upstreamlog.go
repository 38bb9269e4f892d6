package auth

import (
	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// LogUpstreamPrincipals logs, for each namespace whose clients reach the broker under the gateway's login, which
// principal the broker sees.
func LogUpstreamPrincipals(s *snapshot.Snapshot, log zerolog.Logger) {
	for _, ns := range s.Namespaces {
		var listeners []string
		for _, l := range s.Listeners {
			if l.Protocol == snapshot.Kafka && !l.Relays() && l.Serves(ns) {
				listeners = append(listeners, l.Address)
			}
		}
		var principal string
		switch up := ns.Upstream; {
		case len(listeners) == 0:
			continue
		case up.SASL != nil:
			principal = "user " + up.SASL.Name()
		case up.TLS != nil && up.TLS.Cert != "":
			principal = "certificate " + up.TLS.Cert
		default:
			continue
		}
		log.Info().Str("namespace", ns.Name).Strs("listeners", listeners).Str("acls_of", principal).
			Msg("the broker sees these clients as the gateway's login, whose ACLs apply")
	}
}
