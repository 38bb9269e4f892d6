//go:build ops && linux

package shipping

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const (
	chart            = "helm/topicwarden"
	exampleValues    = "--values=helm/example-values.yaml"
	productionValues = "--values=helm/production-values.yaml"
	nodePorts        = "--set=service.type=NodePort,config.clusters.main.bootstrap=kafka:9092,config.listeners[0].address=0.0.0.0:9192," +
		"config.listeners[0].advertised_host=node.example.com,config.listeners[0].advertised_port=30100"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// mountConfig lays the ConfigMap out as the kubelet does, behind links into a hidden folder. It returns the config's path.
func mountConfig(t *testing.T, rendered map[string]manifest) string {
	t.Helper()
	dir, paths := t.TempDir(), map[string]string{}
	items := rendered["Deployment"].Spec.Template.Spec.Volumes[0].ConfigMap.Items
	for _, item := range items {
		paths[item.Key] = item.Path
	}
	linked := map[string]bool{}
	for key, text := range rendered["ConfigMap"].Data {
		if items == nil {
			paths[key] = key
		}
		write(t, filepath.Join(dir, "..data", paths[key]), text)
		top, _, _ := strings.Cut(paths[key], "/")
		linked[top] = true
	}
	for top := range linked {
		testkit.Must(t, os.Symlink(filepath.Join("..data", top), filepath.Join(dir, top)))
	}
	return filepath.Join(dir, "topicwarden.yaml")
}

func render(t *testing.T, args ...string) map[string]manifest {
	t.Helper()
	return byKind(t, output(t, command(deploy, "helm", append([]string{"template", "gateway", chart}, args...)...)))
}

func TestTheChartLintsAndItsConfigPassesCheckWithEveryPortOnTheService(t *testing.T) {
	topicwarden := build(t)
	const cluster = "--set=config.clusters.main.bootstrap=kafka:9092"
	for _, c := range []struct {
		args  []string
		shift int
	}{
		{args: []string{exampleValues}},
		{args: []string{cluster}},
		{args: []string{cluster, "--set=config.listeners[0].address=0.0.0.0:9192,config.listeners[0].broker_ports.auto=9500-9503"}},
		{args: []string{cluster, "--set=config.listeners[0].address=0.0.0.0:9192,config.listeners[0].advertised_port=9092"}, shift: -100},
	} {
		output(t, command(deploy, "helm", append([]string{"lint", "--strict", chart}, c.args...)...))
		rendered := render(t, c.args...)
		s, bound := topicwarden.check(t, mountConfig(t, rendered))
		var served []int
		for _, port := range rendered["Service"].Spec.Ports {
			if port.Port == port.TargetPort+c.shift {
				served = append(served, port.TargetPort)
			}
		}
		if !slices.Equal(served, bound) {
			t.Errorf("%s: the Service has ports %v, the gateway %v", c.args, served, bound)
		}
		if host := s.Listeners[0].AdvertisedHost; host != "gateway-topicwarden.default.svc" || s.Admin.Address != "0.0.0.0:9190" {
			t.Errorf("%s: advertises %s, admin on %s", c.args, host, s.Admin.Address)
		}
		if _, ok := rendered["PodDisruptionBudget"]; !ok {
			t.Errorf("%s: no disruption budget", c.args)
		}
	}
}

func TestTheChartReplacesPodsOnlyForSettingsThatCannotReload(t *testing.T) {
	checksum := func(set string) string {
		return render(t, exampleValues, "--set="+set)["Deployment"].Spec.Template.Metadata.Annotations["checksum/restart-settings"]
	}
	if checksum("config.log.level=info") != checksum("config.policies.house-style.mode=audit") {
		t.Error("a new rule replaces the pods")
	}
	if checksum("config.log.level=info") == checksum("config.log.format=console") {
		t.Error("a new log.format leaves the pods as they are")
	}
}

func TestTheChartRefusesValuesThatWouldNotWork(t *testing.T) {
	for set, want := range map[string]string{
		"config.clusters=null":             "config.clusters is required",
		"config.listeners[0].address=9192": "write its address as 0.0.0.0:PORT",
		"config.policies.p.plans.assign.b=x,config.policies.p.plans.assign.a=y": "must be a list",

		"replicas=3":                                             "replicas",
		"service.typ=LoadBalancer":                               "typ",
		"service.type=LoadBalancer":                              "needs an advertised_host",
		"files.\\.\\./x=text":                                    "must be a plain path",
		"files.topicwarden\\.yaml=text":                          "must be a plain path",
		"configFile=version: 1":                                  "not both",
		"configFile=topicwarden.yaml":                            "--set-file",
		"config.namespaces.a.tenant=false":                       "config.namespaces.a.tenant as false; put it in quotes",
		"config.namespaces.false.tenant=a":                       "a key of config.namespaces as false",
		"tlsRoute.enabled=true,tlsRoute.parentRefs[0].name=edge": "needs a listener with tls and broker_hosts",
		"config.listeners[1].advertised_port=9192":               "port 9192 twice",
	} {
		out, err := command(deploy, "helm", "template", chart, exampleValues, "--set="+set).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v, %.300s", set, err, out)
		}
	}
}

func TestTheProductionExamplePassesCheckAndItsObjectsAgree(t *testing.T) {
	output(t, command(deploy, "helm", "lint", "--strict", chart, productionValues))
	rendered, secrets := render(t, productionValues), t.TempDir()
	ca := certs.NewAuthority(t)
	pair := ca.Issue(t, "gateway", "kafka.example.com", "*.kafka.example.com")
	for name, text := range map[string]string{
		"gateway-tls/tls.crt": read(t, pair.Cert), "gateway-tls/tls.key": read(t, pair.Key),
		"gateway-kafka/ca.crt": read(t, ca.File), "gateway-kafka/password": "a-password",
		"gateway-admin/token": "a-token-that-is-long-enough", "gateway-admin/audit-url": "https://audit.example.com/",
		"gateway-users/users.yaml": read(t, rig.UsersFile(t, "shop-orders")),
	} {
		write(t, filepath.Join(secrets, name), text)
	}
	data := rendered["ConfigMap"].Data
	data["topicwarden.yaml"] = strings.ReplaceAll(data["topicwarden.yaml"], "/etc/topicwarden-secrets", secrets)
	_, bound := build(t).check(t, mountConfig(t, rendered))

	route, service := rendered["TLSRoute"].Spec, rendered["Service"].Spec.Ports
	if !slices.Equal(route.Hostnames, []string{"kafka.example.com", "*.kafka.example.com"}) || route.Rules[0].BackendRefs[0].Port != service[0].Port {
		t.Errorf("the route has %v and %v, and the Service %v", route.Hostnames, route.Rules, service)
	}
	if allowed := fmt.Sprint(rendered["NetworkPolicy"].Spec.Ingress); allowed != fmt.Sprintf("[{[{%d}]} {[{9190}]}]", bound[0]) || len(service) != 1 {
		t.Errorf("the gateway binds %v; the policy lets in %s, and the Service has %v", bound, allowed, service)
	}
	if rendered["Deployment"].Spec.Replicas != nil {
		t.Error("each upgrade would undo the autoscaler's count")
	}
	for _, kind := range []string{"ConfigMap", "Deployment", "HorizontalPodAutoscaler", "NetworkPolicy", "PodDisruptionBudget", "Service", "Service for metrics", "ServiceMonitor", "TLSRoute"} {
		if rendered[kind].Metadata.Labels["team"] != "platform" {
			t.Errorf("the %s is missing, or lacks the extra label", kind)
		}
	}
}

func TestNodePortsAreTheOnesThatClientsAreTold(t *testing.T) {
	for _, port := range render(t, nodePorts)["Service"].Spec.Ports {
		if port.NodePort != port.TargetPort-9192+30100 {
			t.Fatalf("port %d has the node port %d", port.TargetPort, port.NodePort)
		}
	}
}

func TestAConfigFileReachesThePodsUnchangedWithItsFolders(t *testing.T) {
	text := "\ufeff" + strings.ReplaceAll(`# Helm would change each of these values.
clusters: { main: { bootstrap: "kafka:9092", patterns: { topic: "{tenant}.{instance}.{topic}" } } }
namespaces: { no: { tenant: no, instance: 007, policies: [p] } }
listeners: [{ address: "0.0.0.0:9192", namespace: no, advertised_host: kafka.example.com, broker_ports: { auto: 9200-9201 } }]
admin: { address: "0.0.0.0:9190" }
plans: { long: {}, short: {} }
policies:
  p:
    plans: { assign: { "z*": long, "*": short } }
    topology: { files: [topologies] }
`, "\n", "\r\n")
	dir := t.TempDir()
	topology := write(t, filepath.Join(dir, "shop.yaml"), "context: shop\nprojects: [{ name: web, topics: [{ name: orders }] }]\n")
	rendered := render(t, "--set-file=configFile="+write(t, filepath.Join(dir, "config.yaml"), text), `--set-file=files.topologies/shop\.yaml=`+topology)
	path := mountConfig(t, rendered)
	if got := read(t, path); got != text {
		t.Errorf("the pods get %q", got)
	}
	s, bound := build(t).check(t, path)
	if declared := s.Namespaces[0].Judge.Declared(); len(declared) != 1 || len(rendered["Service"].Spec.Ports) != len(bound) {
		t.Errorf("it declares %v and binds %v, and the Service has %v", declared, bound, rendered["Service"].Spec.Ports)
	}
}

// scalars lists a YAML text's values as they are spelled, by their path.
func scalars(t *testing.T, text string) map[string]string {
	t.Helper()
	var root yaml.Node
	testkit.Must(t, yaml.Unmarshal([]byte(text), &root))
	found := map[string]string{}
	var visit func(path string, n *yaml.Node)
	visit = func(path string, n *yaml.Node) {
		switch {
		case n.Kind == yaml.AliasNode:
			visit(path, n.Alias)
		case len(n.Content) == 0:
			found[path] = n.Value
		case n.Kind == yaml.MappingNode:
			for pair := range slices.Chunk(n.Content, 2) {
				visit(strings.TrimSuffix(path+"/"+pair[0].Value, "/<<"), pair[1]) // merged keys count as the mapping's own
			}
		default:
			for i, item := range n.Content {
				visit(fmt.Sprint(path, "/", i), item)
			}
		}
	}
	visit("", root.Content[0])
	return found
}

// Package config's tests show that each of these loads. Here each is pasted under config, with its listeners moved off loopback.
func TestEveryConfigInTheDocsKeepsItsValuesThroughHelm(t *testing.T) {
	pages, err := filepath.Glob(repository + "/docs/*.md")
	testkit.Must(t, err)
	inFolders, err := filepath.Glob(repository + "/docs/*/*.md")
	testkit.Must(t, err)
	pages = append(pages, inFolders...)
	examples, err := filepath.Glob(repository + "/examples/*/topicwarden.yaml")
	testkit.Must(t, err)
	configs := map[string]string{}
	for _, path := range examples {
		configs[path] = read(t, path)
	}
	for _, page := range append(pages, repository+"/README.md") {
		for i, block := range regexp.MustCompile("(?ms)^( *)```yaml *\n(.*?)^ *```").FindAllStringSubmatch(read(t, page), -1) {
			configs[fmt.Sprint(page, ", config ", i+1)] = regexp.MustCompile("(?m)^"+block[1]).ReplaceAllString(block[2], "")
		}
	}
	if len(configs) < 20 {
		t.Fatalf("only %d configs were found", len(configs))
	}
	for name, config := range configs {
		config = regexp.MustCompile(`address: "?(?:127\.0\.0\.1:)?(\d+)"?([\s,}])`).ReplaceAllString(config, `address: "0.0.0.0:$1"$2`)
		if !regexp.MustCompile(`(?m)^clusters:`).MatchString(config) {
			config += "clusters: { main: { bootstrap: kafka } }\n"
		}
		values := write(t, filepath.Join(t.TempDir(), "values.yaml"), "config:\n  "+strings.ReplaceAll(config, "\n", "\n  "))
		out, err := command(deploy, "helm", "template", chart, "--values="+values, "--show-only=templates/configmap.yaml").CombinedOutput()
		if err != nil {
			t.Errorf("%s: %s", name, out)
			continue
		}
		got := scalars(t, byKind(t, string(out))["ConfigMap"].Data["topicwarden.yaml"])
		for path, want := range scalars(t, config) {
			if value, kept := got[path]; path != "/admin/address" && (!kept || value != want) {
				t.Errorf("%s: %s was %q, and is %q (kept: %t)", name, path, want, value, kept)
			}
		}
	}
}
