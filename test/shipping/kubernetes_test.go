//go:build ops && kubernetes && linux

package shipping

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// startAPIServer starts etcd and kube-apiserver on loopback, with no node. It returns a kubectl command line for them.
func startAPIServer(t *testing.T) []string {
	dir, port, ca := t.TempDir(), ports.Range(t, 3), certs.NewAuthority(t)
	pair := ca.Issue(t, "kubernetes", "127.0.0.1")
	clients, peers := "http://"+harness.Loopback(port), "http://"+harness.Loopback(port+1)
	harness.Command{Args: []string{
		"etcd", "--data-dir=" + filepath.Join(dir, "etcd"), "--unsafe-no-fsync", "--listen-client-urls=" + clients, "--advertise-client-urls=" + clients,
		"--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers, "--initial-cluster=default=" + peers,
	}}.Start(t)
	server := harness.Command{Args: []string{
		"kube-apiserver", "--etcd-servers=" + clients, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		fmt.Sprint("--secure-port=", port+2), "--tls-cert-file=" + pair.Cert, "--tls-private-key-file=" + pair.Key,
		"--service-account-issuer=test", "--service-account-key-file=" + pair.Cert, "--service-account-signing-key-file=" + pair.Key,
		"--service-cluster-ip-range=192.0.2.0/24", "--token-auth-file=" + write(t, filepath.Join(dir, "tokens"), "a-token,test,1,system:masters\n"),
	}}.Start(t)
	kubectl := []string{
		"kubectl", "--kubeconfig=" + os.DevNull, "--cache-dir=" + filepath.Join(dir, "cache"), "--server=https://" + harness.Loopback(port+2),
		"--certificate-authority=" + ca.File, "--token=a-token",
	}
	server.Await(t, func() error {
		if r := (harness.Command{Args: append(kubectl, "get", "--raw=/api/v1/namespaces/default")}).Run(t); r.ExitCode != 0 {
			return errors.New(r.Output())
		}
		return nil
	})
	return slices.Clip(kubectl)
}

func TestAnAPIServerAcceptsTheChartAndTheSidecar(t *testing.T) {
	kubectl := startAPIServer(t)
	harness.Command{Args: append(kubectl, "label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")}.MustRun(t)
	validate := func(manifests string, flags ...string) harness.Result {
		return harness.Command{Args: slices.Concat(kubectl, []string{"create", "--dry-run=server", "--validate=strict", "--filename=-"}, flags), Stdin: manifests}.Run(t)
	}
	for _, values := range [][]string{
		{exampleValues},
		{nodePorts},
		{productionValues},
		{productionValues, "--set=tlsRoute.enabled=false,service.type=LoadBalancer,service.externalTrafficPolicy=Local,service.loadBalancerSourceRanges={192.0.2.0/24}," +
			"serviceAccountName=gateway,priorityClassName=high,podLabels.a=b,extraVolumes[0].name=more,extraVolumes[0].secret.secretName=more," +
			"extraVolumeMounts[0].name=more,extraVolumeMounts[0].mountPath=/more"},
	} {
		objects := strings.Split(output(t, command(deploy, "helm", append([]string{"template", "gateway", chart}, values...)...)), "\n---\n")
		objects = slices.DeleteFunc(objects, func(object string) bool { // this server has no definitions of other projects' kinds
			return strings.Contains(object, "\nkind: ServiceMonitor\n") || strings.Contains(object, "\nkind: TLSRoute\n")
		})
		if r := validate(strings.Join(objects, "\n---\n"), "--warnings-as-errors"); r.ExitCode != 0 {
			t.Errorf("%s: %s", values, r.Output())
		}
	}

	sidecar := read(t, deploy+"/kubernetes/sidecar.yaml")
	if r := validate(sidecar); r.ExitCode != 0 { // it warns of the application's container, which is only a placeholder
		t.Errorf("the sidecar: %s", r.Output())
	}
	if r := validate(strings.Replace(sidecar, "startupProbe", "startProbe", 1)); !strings.Contains(r.Stderr, "unknown field") {
		t.Errorf("the server lets a misspelled field pass: %s", r.Output())
	}
}
