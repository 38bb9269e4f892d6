//go:build unix

package harness

import (
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// Version is a release of Apache Kafka: its broker, Java client, tools, Streams and Connect.
type Version string

// The releases that the suites run.
const (
	Kafka4 Version = "4.4.0"
	Kafka3 Version = "3.9.1"
)

//go:embed deps/pom.xml
var pom string

// quickJVM trades peak speed for a short start and a small footprint.
func quickJVM() []string {
	return []string{
		"-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-XX:-PrintWarnings",
	}
}

// Classpath holds all of the release's jars.
func (v Version) Classpath(t testing.TB) string {
	t.Helper()
	dir := cached(t, "kafka-"+string(v), pom, func(dir string) {
		WriteFile(t, filepath.Join(dir, "pom.xml"), pom)
		fetch := []string{"mvn", "-q", "-B", "-Dkafka.version=" + string(v), "-DoutputDirectory=libs", "dependency:copy-dependencies"}
		Command{Args: fetch, Dir: dir, Timeout: fetchTimeout}.MustRun(t)
		// Kafka 3 brings a second logging back end, which would stay silent for want of a config.
		others, err := filepath.Glob(filepath.Join(dir, "libs", "slf4j-reload4j-*.jar"))
		testkit.Must(t, err)
		for _, jar := range others {
			testkit.Must(t, os.Remove(jar))
		}
	})
	return filepath.Join(dir, "libs", "*")
}

// Java runs a class of the release's jars, or a one-file program against them. JVM flags may come before it.
func (v Version) Java(t testing.TB, args ...string) Command {
	t.Helper()
	return java(quickJVM(), v.Classpath(t), args)
}

// Tool runs one of Kafka's command-line tools, named from org.apache.kafka.tools on: "TopicCommand",
// "consumer.ConsoleConsumer".
func (v Version) Tool(t testing.TB, tool string, args ...string) Command {
	t.Helper()
	c := v.Java(t, append([]string{"org.apache.kafka.tools." + tool}, args...)...)
	c.Name = tool
	return c
}

// Program is Java with the .java files of the folder sources on the class path too. They are compiled once.
func (v Version) Program(t testing.TB, sources string, args ...string) Command {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(sources, "*.java"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no Java sources in %s", sources)
	}
	jars := v.Classpath(t)
	var inputs strings.Builder
	for _, file := range files {
		inputs.WriteString(readAll(file))
	}
	classes := cached(t, "classes-"+string(v), inputs.String(), func(dir string) {
		javac := []string{"javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", jars, "-d", dir}
		Command{Args: append(javac, files...)}.MustRun(t)
	})
	return java(quickJVM(), classes+string(os.PathListSeparator)+jars, args)
}

func java(flags []string, classpath string, args []string) Command {
	logging := []string{"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true"}
	return Command{Args: slices.Concat([]string{"java"}, flags, logging, []string{"-cp", classpath}, args)}
}
