package config

import (
	"fmt"
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func readProduce(n yamlfile.Node) *rule.Produce {
	if !n.Present() {
		return nil
	}
	m := n.Mapping()
	defer m.Close()
	noNewMistakes := n.Mark()
	settings := rule.ProduceSettings{
		Acks:        m.Get("acks").OneOf("all", "-1", "leader", "1"),
		Idempotent:  m.Get("idempotent").Bool(),
		Headers:     m.Get("headers").Texts(),
		Key:         m.Get("key").OneOf("optional", "required"),
		AllowGrowth: m.Get("allow_growth").Bool(),
		Schemas:     readSchemaParts(m.Get("schema")),
	}
	for _, item := range nonEmptyItems(m.Get("compression")) {
		settings.Compression = append(settings.Compression, item.OneOf("none", "gzip", "snappy", "lz4", "zstd"))
	}
	if partitioner := m.Get("partitioner"); partitioner.IsMapping() {
		custom := partitioner.Mapping()
		settings.Expression = custom.Require("expression").Word()
		custom.Close()
	} else {
		settings.Partitioner = partitioner.OneOf("murmur2", "murmur2_key_or_value", "crc32", "fnv1a")
	}
	if !noNewMistakes() {
		return nil
	}
	produce, err := yamlfile.Once(n, fmt.Sprintf("%#v", settings), func() (*rule.Produce, error) { return rule.CompileProduce(settings) })
	if err != nil {
		key, cause, _ := strings.Cut(err.Error(), ": ")
		m.Get(key).Errorf("%s", cause)
	}
	return produce
}
