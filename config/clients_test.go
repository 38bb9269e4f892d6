package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
)

func TestMistakesInRulesOnClientsAreNamed(t *testing.T) {
	for rules, want := range map[string]string{
		`clients: {min_versions: {librdkafka: ">=2.0"}}`:     `">=2.0" is no version`,
		`clients: {min_versions: {librdkafka: 2.x}}`:         `"2.x" is no version`,
		`clients: {min_versions: {librdkafka: ""}}`:          "min_versions.librdkafka: ",
		`clients: {min_versions: {librdkafka: }}`:            "is required",
		`clients: {min_versions: {"confluent-*": 2}}`:        "is no name that a client can give",
		`clients: {min_versions: {Sarama: 1, sarama: 2}}`:    "is listed twice",
		`clients: {id: {style: lowercase, example: Orders}}`: `"Orders" must be lowercase`,
		`consume: {isolation: committed}`:                    "read_committed",
	} {
		if _, err := config.Parse([]byte(minimal+"policies: {p: {"+rules+"}}"), "."); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", rules, err, want)
		}
	}
}
