//go:build interop

package governance_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// step is one request of a random sequence.
type step struct {
	api, name    string
	partitions   int32
	replicas     int16
	configs      []string
	validateOnly bool
	age          int // an index into versionsByAge
}

// versionsByAge limits the APIs to the oldest versions that Kafka 4 takes, to those of 2019, and not at all.
var versionsByAge = []map[kmsg.Key]int16{
	{kmsg.Metadata: 1, kmsg.CreateTopics: 2, kmsg.DeleteTopics: 1, kmsg.CreatePartitions: 0, kmsg.AlterConfigs: 0, kmsg.IncrementalAlterConfigs: 0},
	{kmsg.Metadata: 9, kmsg.CreateTopics: 4, kmsg.DeleteTopics: 4, kmsg.CreatePartitions: 1, kmsg.AlterConfigs: 1, kmsg.IncrementalAlterConfigs: 0},
	{},
}

var (
	sequenceNames = []string{"plain", "plain", "planned", "planned", "Capital"}
	// Kafka takes most of these spellings, and refuses the last three values.
	sequenceValues = []string{
		"retention.ms=3600000", "retention.ms=+07200000", "retention.ms= 3600000 ", "retention.ms=-01", "retention.ms=604800001",
		"cleanup.policy=delete", "cleanup.policy= compact", "cleanup.policy=compact,compact", "cleanup.policy=delete , compact", "cleanup.policy=",
		"preallocate=False", "unclean.leader.election.enable=True", "unclean.leader.election.enable= FALSE",
		"segment.bytes=02097152", "internal.segment.bytes=2000", "local.retention.ms=-02", "min.cleanable.dirty.ratio=.5e0",
		"retention.ms=1h", "cleanup.policy=Compact", "no.such.key=1",
	}
	sequenceEdits = append([]string{
		"cleanup.policy", "retention.ms", "unclean.leader.election.enable", "segment.bytes",
		"cleanup.policy+=compact", "cleanup.policy+=delete", "cleanup.policy+= compact", "cleanup.policy+=compact,delete",
		"cleanup.policy-=delete", "cleanup.policy-=compact", "cleanup.policy-= delete", "retention.ms+=5",
	}, sequenceValues...)
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// sequence returns the same steps for the same seed.
func sequence(seed uint64, length int) []step {
	random := rand.New(rand.NewPCG(seed, 0))
	// Few random creations pass strict rules, so these give the changes something to work on.
	modest := func(name string) step { return step{api: "create", name: name, partitions: 2, replicas: 2} }
	steps := []step{modest("plain"), modest("planned")}
	for len(steps) < length {
		s := randomStep(random)
		// Kafka subtracts from a list as its last writer spelt it, which no client can read back. The gateway
		// subtracts from the list that brokers describe, so the two agree only where it was spelt plainly.
		if slices.ContainsFunc(s.configs, func(edit string) bool { return strings.Contains(edit, "-=") }) {
			plainList := pick(random, "cleanup.policy", "cleanup.policy=compact", "cleanup.policy=delete,compact")
			steps = append(steps, step{api: "edit", name: s.name, configs: []string{plainList}})
		}
		steps = append(steps, s)
		if s.api == "delete" && random.IntN(3) == 0 {
			steps = append(steps, modest(s.name))
		}
	}
	return steps
}

func randomStep(random *rand.Rand) step {
	s := step{
		api:  pick(random, "create", "create", "assign", "ask", "grow", "grow", "edit", "edit", "edit", "replace", "replace", "delete", "delete"),
		name: pick(random, sequenceNames...), age: random.IntN(len(versionsByAge)), validateOnly: random.IntN(10) == 0,
		partitions: pick[int32](random, -1, -1, 1, 2, 3, 7), replicas: pick[int16](random, -1, -1, 1, 2, 2, 2, 3),
	}
	if s.api == "grow" {
		s.partitions = pick[int32](random, 2, 3, 3, 4, 5, 6, 7, 9)
	}
	for range pick(random, 0, 1, 1, 1, 2) {
		if s.api == "edit" {
			s.configs = append(s.configs, pick(random, sequenceEdits...))
		} else {
			s.configs = append(s.configs, pick(random, sequenceValues...))
		}
	}
	return s
}

func (s step) String() string {
	return fmt.Sprintf("%s %s (%d partitions, %d replicas, %q, validate only %t, age %d)",
		s.api, s.name, s.partitions, s.replicas, s.configs, s.validateOnly, s.age)
}

// route is a way to the cluster, with a client of each age.
type route struct {
	admins []admin
	prefix string // goes before the names in requests
}

func newRoute(t *testing.T, address, prefix string) route {
	r := route{prefix: prefix}
	for _, limits := range versionsByAge {
		versions := kversion.Stable()
		for key, version := range limits {
			versions.SetMaxKeyVersion(key.Int16(), version)
		}
		r.admins = append(r.admins, admin{t, harness.Client(t, address, kgo.MaxVersions(versions))})
	}
	return r
}

func (r route) take(s step) answer {
	a, name := r.admins[s.age], r.prefix+s.name
	switch s.api {
	case "create":
		return a.createAll(s.validateOnly, topic(name, s.partitions, s.replicas, s.configs...))[0]
	case "assign":
		return a.createAll(s.validateOnly, assigned(name, max(s.partitions, 1), []int32{1, 2, 3}[:max(s.replicas, 1)]...))[0]
	case "ask":
		return a.ask(name)
	case "grow":
		return a.grow(name, s.partitions, s.validateOnly)
	case "edit":
		return a.editAll(s.validateOnly, edits(name, s.configs...))[name]
	case "replace":
		return a.replace(name, s.validateOnly, s.configs...)
	default:
		return a.delete(name)
	}
}
