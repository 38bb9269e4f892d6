package governance_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

const (
	briefPlan      = `brief: { config: { retention.ms: 5s, cleanup.policy: delete } }`
	briefRetention = "retention.ms=5000"
	briefCleanup   = "cleanup.policy=delete"
)

func aPlansValuesOutliveADeletionOrAReplacement(t *testing.T, bootstrap string) {
	for policy, kept := range map[string][]string{
		`plans: { default: brief }`:                                          {briefRetention, briefCleanup},
		`plans: { default: brief, on_conflict: reject }`:                     {briefRetention, briefCleanup},
		`plans: { default: brief, on_conflict: keep, describe: as_default }`: {briefRetention, briefCleanup},
		`plans: { default: brief, on_conflict: keep }`:                       nil,
		`plans: { default: brief, describe: as_default }, mode: audit`:       nil,
	} {
		s := newFixture(t, bootstrap, setting{plans: briefPlan, policy: policy})
		for _, name := range []string{"replaced", "edited"} {
			s.createDirectly(name, 1, briefRetention, briefCleanup, "flush.ms=9000")
		}
		s.want(nil, s.replace("replaced", false, "segment.ms=900000"))
		s.wantStored("replaced", 1, append(kept, "segment.ms=900000")...)
		s.want(nil, s.edit("edited", "retention.ms", "flush.ms", "cleanup.policy"))
		s.wantStored("edited", 1, kept...)
	}
}

func noAlterGivesAnOlderTopicItsPlan(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{plans: briefPlan, policy: `plans: { default: brief }`})
	s.createDirectly("bare", 1)
	s.want(nil, s.edit("bare", "retention.ms"))
	s.want(nil, s.replace("bare", false, "segment.ms=900000"))
	s.wantStored("bare", 1, "segment.ms=900000")

	s.createDirectly("drifted", 1, "retention.ms=-1")
	s.want(kerr.PolicyViolation, s.edit("drifted", "retention.ms"), "plan brief")
	s.want(kerr.PolicyViolation, s.replace("drifted", false), "plan brief", "the broker's default of")
	s.wantStored("drifted", 1, "retention.ms=-1")
}

func aDeletionThatIsNotCarriedOutIsNoChange(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{plans: briefPlan, policy: `plans: { default: brief }`})
	s.createDirectly("t", 1, briefRetention)
	s.want(nil, s.edit("t", "retention.ms"))
	s.want(kerr.InvalidRequest, s.edit("t", "retention.ms", "retention.ms"))
	if got := s.changes("t"); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func onlyAnEnforcedPlansValuesAreDescribedAsDefaults(t *testing.T, bootstrap string) {
	all := []string{"cleanup.policy", "flush.ms", "retention.ms"}
	for policy, want := range map[string][]string{
		`plans: { default: brief, on_conflict: keep, describe: as_default }`: {"cleanup.policy", "flush.ms"},
		`plans: { default: brief, on_conflict: keep }`:                       all,
		`plans: { default: brief, describe: as_default }, mode: audit`:       all,
	} {
		s := newFixture(t, bootstrap, setting{plans: briefPlan, policy: policy})
		s.want(nil, s.create(topic("t", 1, 1, briefRetention, "cleanup.policy=compact", "flush.ms=9000")))
		testkit.Eventually(t, func() error {
			if set := s.describedAsSet("t"); !slices.Equal(set, want) {
				return fmt.Errorf("%s: DescribeConfigs shows %q as set, want %q", policy, set, want)
			}
			return nil
		})
	}
}

// describedAsSet returns, sorted, the keys that DescribeConfigs shows as the topic's own, be it only in a synonym.
func (a admin) describedAsSet(name string) (keys []string) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.IncludeSynonyms = true
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name}}
	for _, c := range send[*kmsg.DescribeConfigsResponse](a, request).Resources[0].Configs {
		sources := []kmsg.ConfigSource{c.Source}
		for _, synonym := range c.ConfigSynonyms {
			sources = append(sources, synonym.Source)
		}
		if slices.Contains(sources, kmsg.ConfigSourceDynamicTopicConfig) {
			keys = append(keys, c.Name)
		}
	}
	slices.Sort(keys)
	return keys
}
