//go:build ops && linux

package shipping

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// There is no Docker engine here, so this does what the Dockerfile says by hand. A binary that needed a C library, a
// shell or root would not get far. Only the demo gets the image's /tmp.
func TestTheImagesBinaryServesFromAnEmptyRootAsItsUser(t *testing.T) {
	dockerfile := read(t, repository+"/Dockerfile")
	build := regexp.MustCompile(`(?m)^RUN (.* go build .*)$`).FindStringSubmatch(dockerfile)
	user := regexp.MustCompile(`(?m)^USER ([1-9]\d*):`).FindStringSubmatch(dockerfile)
	if build == nil || user == nil {
		t.Fatal("the Dockerfile has no build command, or no numeric user other than root")
	}
	root := t.TempDir()
	if err := os.Chmod(root, 0o755); err != nil {
		t.Fatal(err)
	}
	builder := command(repository, "sh", "-c", strings.Replace(build[1], "/out/", `"$OUT"/`, 1))
	builder.Env = append(os.Environ(), "OUT="+root, "VERSION=1.2.3", "TARGETOS=linux", "TARGETARCH="+runtime.GOARCH)
	output(t, builder)

	id, err := strconv.Atoi(user[1])
	testkit.Must(t, err)
	topicwarden := installed(func(args ...string) *exec.Cmd {
		cmd := command("/", "/topicwarden", args...)
		cmd.Env, cmd.SysProcAttr = []string{}, confined(root, id)
		return cmd
	})
	if got := output(t, topicwarden("version")); !strings.HasPrefix(got, "topicwarden 1.2.3 ") {
		t.Errorf("version: %s", got)
	}
	topicwarden.mustServe(t)

	output(t, command(root, "mkdir", "-m", "1777", "tmp"))
	topicwarden.mustShowTheDemo(t)
}

// confined uses a user namespace where the test itself may not change its root.
func confined(root string, id int) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Chroot: root}
	if os.Geteuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
		return attributes
	}
	attributes.Cloneflags = syscall.CLONE_NEWUSER
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getegid(), Size: 1}}
	return attributes
}

func TestTheArchiveWorksOutsideTheCheckout(t *testing.T) {
	dist, name := t.TempDir(), "topicwarden_1.2.3_linux_"+runtime.GOARCH
	output(t, command(repository, "make", "dist", "VERSION=1.2.3", "PLATFORMS=linux/"+runtime.GOARCH, "DIST="+dist))
	output(t, command(dist, "sha256sum", "--check", "SHA256SUMS"))
	output(t, command(dist, "tar", "-xzf", name+".tar.gz"))
	if !strings.Contains(read(t, filepath.Join(dist, name, "LICENSE")), "Apache License") {
		t.Error("the archive's LICENSE is not the licence")
	}
	topicwarden := at(t, filepath.Join(dist, name, "topicwarden"))
	output(t, topicwarden("check", "--config", filepath.Join(dist, name, "examples/sidecar/topicwarden.yaml")))
	topicwarden.mustServe(t)
	topicwarden.mustShowTheDemo(t)
}

func TestAnInstallFromACloneWorksWithoutTheClone(t *testing.T) {
	dir := t.TempDir()
	clone := filepath.Join(dir, "clone")
	origin, err := filepath.Abs(repository)
	testkit.Must(t, err)
	output(t, command(dir, "git", "clone", "--quiet", "file://"+origin, clone))
	install := command(clone, "go", "install", "-trimpath", "./cmd/topicwarden")
	install.Env = append(os.Environ(), "GOBIN="+dir, "CGO_ENABLED=0")
	output(t, install)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	topicwarden := at(t, filepath.Join(dir, "topicwarden"))
	topicwarden.mustServe(t)
	topicwarden.mustShowTheDemo(t)
}
