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

const deploy = repository + "/deploy"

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
	Kind     string
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Data map[string]string
	Spec struct {
		Replicas  *int
		Hostnames []string
		Rules     []struct {
			BackendRefs []struct{ Port int } `yaml:"backendRefs"`
		}
		Ingress []struct{ Ports []struct{ Port int } }
		Ports   []struct {
			Port       int
			TargetPort int `yaml:"targetPort"`
			NodePort   int `yaml:"nodePort"`
		}
		Template struct {
			Metadata struct{ Annotations map[string]string }
			Spec     struct {
				Volumes []struct {
					ConfigMap struct{ Items []struct{ Key, Path string } } `yaml:"configMap"`
				}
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
		if strings.HasSuffix(m.Metadata.Name, "-metrics") {
			m.Kind += " for metrics"
		}
		manifests[m.Kind] = m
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
