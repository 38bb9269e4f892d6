package julieops_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/julieops"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

const plansFile = `
owner: platform
plans:
  slow: { alias: other, note: ignored, config: { retention.ms: "9000", num.partitions: 4, made.up: "${kept}" } }
`

const descriptor = `
zone: north
context: farm
stage: 2
projects:
  - name: dairy
    consumers: [{ principal: "User:a", metadata: { any: [thing] } }]
    streams: [{ topics: { read: [elsewhere] } }]
    topics:
      - { name: milk, plan: slow, config: { replication.factor: 2 }, schemas: { value.schema.file: milk.avsc } }
      - { name: cheese, dataType: avro }
  - name: fallow
special_topics:
  - name: weather
platform: { kafka: { instances: [] } }
`

// load writes a plans file and descriptors to a temporary folder, and reads them into a topology.
func load(t testing.TB, plans, format, separator string, descriptors ...string) (*rule.Topology, error) {
	dir := t.TempDir()
	files := map[string]string{"plans.yaml": plans}
	for i, text := range descriptors {
		files[fmt.Sprintf("%d.yaml", i)] = text
	}
	reader := yamlfile.NewReader()
	var documents []yamlfile.Node
	var known julieops.Plans
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(files[name]), 0o600); err != nil {
			t.Fatal(err)
		}
		if n, _ := reader.Parse("config", []byte(name), dir); name != "plans.yaml" {
			documents = append(documents, n.Documents()...)
		} else if plans != "" {
			known = julieops.ReadPlans(n)
		}
	}
	names, err := julieops.NewNameFormat(format, separator)
	if err != nil {
		t.Fatal(err)
	}
	topology, _ := julieops.ReadTopology(documents, names, known)
	return topology, reader.Err()
}

func TestTopicsAreNamedAsJulieOpsNamesThem(t *testing.T) {
	for _, c := range []struct{ format, separator, topics, prefixes string }{
		{"Default", ".", "farm.north.2.dairy.cheese.avro farm.north.2.dairy.milk weather", "farm.north.2.dairy."},
		{"", "_", "farm_north_2_dairy_cheese_avro farm_north_2_dairy_milk weather", "farm_north_2_dairy_"},
		{"name", ".", "cheese milk weather", ""},
		{"{{ zone }}-{{topic}}", ".", "north-cheese north-milk weather", "north-"},
		{"{{zone}}{{topic}}", ".", "northcheese northmilk weather", ""},
		{"{{zone}}.{{topic}}.{{project}}", ".", "north.cheese.dairy north.milk.dairy weather", ""},
	} {
		topology, err := load(t, plansFile, c.format, c.separator, descriptor)
		topics, prefixes := strings.Join(slices.Sorted(maps.Keys(topology.Topics)), " "), strings.Join(topology.Prefixes, " ")
		if err != nil || topics != c.topics || prefixes != c.prefixes {
			t.Errorf("%q: got %s | %s | %v; want %s | %s", c.format, topics, prefixes, err, c.topics, c.prefixes)
		}
	}
}

func TestATopicGetsItsPlanAndItsOwnConfig(t *testing.T) {
	topology, err := load(t, plansFile, "name", ".", descriptor, `{"context": "c", "projects": [{"name": "p", "topics": [{"name": "hay"}]}]}`)
	if err != nil {
		t.Fatal(err)
	}
	milk := topology.Topics["milk"]
	got := fmt.Sprint(milk.Plan.Name, milk.Plan.Partitions, milk.Plan.Configs, milk.Own.ReplicationFactor)
	if want := "slow4 map[made.up:${kept} retention.ms:9000] 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if hay, declared := topology.Topics["hay"]; !declared || hay.Plan != nil {
		t.Errorf("the JSON descriptor's topic: %+v, %t", hay, declared)
	}
}

func TestMistakesNameTheirFileAndLine(t *testing.T) {
	topic := func(keys string) string { return "context: c\nprojects:\n- name: p\n  topics:\n  - {" + keys + "}" }
	for _, c := range []struct{ plans, format, descriptor, want string }{
		{plansFile, "", "projects: []", "0.yaml:1:1: context: is required"},
		{plansFile, "", "", "0.yaml:1:1: context: is required"},
		{plansFile, "", topic("name: t, plan: slwo"), `0.yaml:5:21: projects[0].topics[0].plan: unknown plan "slwo"; did you mean "slow"?`},
		{plansFile, "", topic("name: t, plan: other"), `unknown plan "other"`},
		{"", "", topic("name: t, plan: slow"), "there is no plans file"},
		{"slow: {}", "", topic("name: t, plan: slow"), "plans.yaml:1:1: plans: is required"},
		{plansFile, "", topic("plan: slow"), "name: is required"},
		{plansFile, "", topic("name: a b"), "0.yaml:5:12:"},
		{plansFile, "", topic("name: t, config: {num.partitions: many}"), "not a whole number"},
		{plansFile, "", topic("name: t}\n  - {name: t"), `0.yaml:6:12: projects[0].topics[1].name: topic "c.p.t" is declared twice`},
		{plansFile, "{{zone}}.{{topic}}", topic("name: t"), "{{zone}}, which this descriptor does not set"},
	} {
		_, err := load(t, c.plans, c.format, ".", c.descriptor)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "\n") {
			t.Errorf("%s\ngot %s, want %s", c.descriptor, got, c.want)
		}
	}
}

func FuzzReadTopology(f *testing.F) {
	f.Add(descriptor, "{{context}}.{{topic}}")
	f.Add(`{"context": "c", "projects": {"name": 1, "topics": [{"name": "t"}]}}`, "default")
	f.Fuzz(func(t *testing.T, text, format string) {
		names, err := julieops.NewNameFormat(format, ".")
		reader := yamlfile.NewReader()
		root, _ := reader.Parse("f", []byte(text), ".")
		topology, _ := julieops.ReadTopology([]yamlfile.Node{root}, names, julieops.Plans{})
		for name := range topology.Topics {
			if err == nil && reader.Err() == nil && (len(name) > 249 || strings.ContainsAny(name, " {}")) {
				t.Errorf("declared %q", name)
			}
		}
	})
}

func TestAProjectWithoutATopicsKeyManagesNoPrefix(t *testing.T) {
	topology, err := load(t, plansFile, "", ".", "context: c\nprojects: [{name: slip, topic: [{name: t}]}, {name: emptied, topics: []}]")
	if err != nil || !slices.Equal(topology.Prefixes, []string{"c.emptied."}) {
		t.Errorf("got %v, %v", topology.Prefixes, err)
	}
}

func TestApplicationsOfAnyShapeLoadAndAreSpared(t *testing.T) {
	for section, spared := range map[string]string{
		"streams: [{applicationId: c_p_app}]":            "c_p_app-store",
		"streams: [~, {applicationId: [a], a: 1, a: 2}]": "c_p_any",
		"streams: yes": "c_p_any",
		"connectors: [7, {status_topic: c_p_state}]": "c_p_state",
		"connectors: {artefacts: [{path: x}]}":       "c_p_t_dlq",
		"streams: []":                                "_internal",
	} {
		topology, err := load(t, "", "", "_", "context: c\nprojects: [{name: p, topics: [{name: t}], "+section+"}]")
		if err != nil || !topology.AccountsFor(spared) || topology.AccountsFor("c_q_t") {
			t.Errorf("%s: got %+v, %v", section, topology, err)
		}
	}
}
