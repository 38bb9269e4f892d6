package demo

import (
	"fmt"
	"io"
	"strings"
)

const nextSteps = `
The console has live traffic: http://{admin}

Try your own client, in another terminal:
  echo hello | kcat -b {acme} -P -t shop.orders
  kcat -b {acme} -C -e -t shop.orders
  kcat -b {globex} -C -e -t shop.orders
  kafka-topics.sh --bootstrap-server {acme} --create --topic invalid_topic
  kafka-topics.sh --bootstrap-server {broker} --list    # behind the gateway: the physical names

Each tenant has a schema registry of its own, in front of one:
  curl -s http://{acme-schemas}/subjects/shop.orders-value/versions -d '{"schema": "\"string\""}'
  curl -s http://{globex-schemas}/subjects
  curl -s {registry}/subjects    # behind the gateway

Or, with no client:
  curl -s http://{admin}/metrics | grep ^topicwarden_violations
  {self} explain --config {config} --namespace acme-dev shop.audit
  {self} explain --config {config} --namespace acme-dev shop.orders --principal reader
  {self} audit --config {config}
  {self} clients --config {config}
  {self} topics --config {config}
  {self} usage --config {config}
  {self} grants --config {config} --namespace globex-dev --suggest

Edit that config and the gateway reloads it. Its log and audit trail are in the same folder.
Ctrl-C stops the demo and removes everything.
`

// PrintNextSteps prints what to try next. Self is the command that starts topicwarden.
func (d *Demo) PrintNextSteps(out io.Writer, self string) {
	fmt.Fprint(out, strings.NewReplacer(
		"{acme-schemas}", d.AcmeSchemas, "{globex-schemas}", d.GlobexSchemas, "{registry}", d.registry.URL(),
		"{admin}", d.Admin, "{acme}", d.Acme, "{globex}", d.Globex, "{broker}", d.Broker(), "{config}", d.ConfigFile, "{self}", self,
	).Replace(nextSteps))
}
