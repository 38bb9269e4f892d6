//go:build ops && linux

package shipping

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

const (
	deploy        = repository + "/deploy"
	chart         = "helm/topicwarden"
	exampleValues = "--values=helm/example-values.yaml"
)

func build(t *testing.T) installed {
	binary := filepath.Join(t.TempDir(), "topicwarden")
	cmd := command(repository, "go", "build", "-trimpath", "-o", binary, "./cmd/topicwarden")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	output(t, cmd)
	return at(t, binary)
}

// check runs `topicwarden check`, and returns the ports that the gateway would bind for clients.
func (topicwarden installed) check(t *testing.T, path string) (s *snapshot.Snapshot, bound []int) {
	t.Helper()
	output(t, topicwarden("check", "--config", path))
	cfg, err := config.Load(path)
	testkit.Must(t, err)
	s = snapshot.Open((*snapshot.Sealed)(cfg))
	for _, listener := range s.Listeners {
		_, port, _ := net.SplitHostPort(listener.Address)
		number, err := strconv.Atoi(port)
		testkit.Must(t, err)
		bound = append(bound, number)
		for _, r := range listener.BrokerPorts {
			for i := range int(r.LastID-r.FirstID) + 1 {
				bound = append(bound, r.FirstPort+i)
			}
		}
	}
	return s, bound
}

// manifest has the fields that these tests read, of any kind of Kubernetes object.
type manifest struct {
	Kind string
	Data map[string]string
	Spec struct {
		Ports []struct {
			Port       int
			TargetPort int `yaml:"targetPort"`
		}
		Template struct {
			Metadata struct{ Annotations map[string]string }
			Spec     struct {
				InitContainers []struct {
					RestartPolicy string `yaml:"restartPolicy"`
					Env           []struct{ Name, Value string }
					StartupProbe  probe `yaml:"startupProbe"`
					LivenessProbe probe `yaml:"livenessProbe"`
				} `yaml:"initContainers"`
			}
		}
	}
}

type probe struct{ Exec struct{ Command []string } }

func byKind(t *testing.T, text string) map[string]manifest {
	t.Helper()
	manifests := map[string]manifest{}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var m manifest
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			return manifests
		} else if err != nil {
			t.Fatal(err)
		}
		manifests[m.Kind] = m
	}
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
		rendered, dir := render(t, c.args...), t.TempDir()
		for name, text := range rendered["ConfigMap"].Data {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		s, bound := topicwarden.check(t, filepath.Join(dir, "topicwarden.yaml"))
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
	} {
		out, err := command(deploy, "helm", "template", chart, exampleValues, "--set="+set).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v, %.300s", set, err, out)
		}
	}
}

func TestComposeMountsFilesThatExistAndPublishesEveryPortOnLoopback(t *testing.T) {
	var project struct {
		Services map[string]struct {
			Environment map[string]string
			Volumes     []struct{ Source string }
			Ports       []struct {
				HostIP string `json:"host_ip"`
				Target int
			}
		}
	}
	if err := json.Unmarshal([]byte(output(t, command(deploy, "docker-compose", "config", "--format=json"))), &project); err != nil {
		t.Fatal(err)
	}
	var published []int
	for name, service := range project.Services {
		for _, volume := range service.Volumes {
			_, err := os.Stat(volume.Source)
			testkit.Must(t, err)
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes %d to the network", name, port.Target)
			}
			published = append(published, port.Target)
		}
	}
	gateway := project.Services["topicwarden"]
	for name, value := range gateway.Environment {
		t.Setenv(name, value)
	}
	_, bound := build(t).check(t, filepath.Join(gateway.Volumes[0].Source, "topicwarden.yaml"))
	for _, port := range bound {
		if !slices.Contains(published, port) {
			t.Errorf("port %d is not published", port)
		}
	}
}

func TestTheSidecarsEnvironmentPassesCheckAndItsProbesAreCommands(t *testing.T) {
	topicwarden := build(t)
	sidecar := byKind(t, read(t, deploy+"/kubernetes/sidecar.yaml"))["Deployment"].Spec.Template.Spec.InitContainers[0]
	if sidecar.RestartPolicy != "Always" {
		t.Error("without restartPolicy: Always it is no native sidecar")
	}
	help := output(t, topicwarden("check", "--help"))
	for _, variable := range sidecar.Env {
		t.Setenv(variable.Name, variable.Value)
		flag := "-" + strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(variable.Name, "TOPICWARDEN"), "_", "-"))
		if !strings.Contains(help, flag+" ") {
			t.Errorf("%s is no setting", variable.Name)
		}
	}
	output(t, topicwarden("check"))
	for _, p := range []probe{sidecar.StartupProbe, sidecar.LivenessProbe} {
		if got := output(t, topicwarden(append(p.Exec.Command[1:], "--help")...)); !strings.Contains(got, "topicwarden healthcheck [flags]") {
			t.Errorf("%s is no health check", p.Exec.Command)
		}
	}
}
