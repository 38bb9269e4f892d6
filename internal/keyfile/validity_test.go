package keyfile

import (
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

func TestACertificateIsWarnedOfInTheLastFifthOfItsLifeOrThirtyDays(t *testing.T) {
	const day = 24 * time.Hour
	now, authority := time.Now(), certs.NewAuthority(t)
	for _, c := range []struct {
		age, left time.Duration
		want      string
	}{
		{334 * day, 31 * day, ""},
		{336 * day, 29 * day, "expires at"},
		{16 * time.Hour, 8 * time.Hour, ""},
		{20 * time.Hour, 4 * time.Hour, "expires at"},
		{day, -time.Minute, "expired at"},
		{-time.Hour, day, "is not valid until"},
	} {
		pair := authority.IssueBetween(t, now.Add(-c.age), now.Add(c.left), "gateway").TLS
		if got := ValidityOf(&pair).Warning("a", now); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%v old with %v left: got %q, want %q", c.age, c.left, got, c.want)
		}
	}
}

func TestAChainEndsWithItsFirstCertificateToExpire(t *testing.T) {
	now, authority := time.Now(), certs.NewAuthority(t)
	chain := authority.Issue(t, "gateway").TLS
	expired := authority.IssueBetween(t, now.Add(-time.Hour), now.Add(-time.Minute), "intermediate").TLS
	chain.Certificate = append(chain.Certificate, expired.Certificate...)
	if got := ValidityOf(&chain).NotAfter; !got.Equal(expired.Leaf.NotAfter) {
		t.Errorf("the chain ends at %v", got)
	}
}
