package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/proxy"
)

func TestWithoutSecretsAConfigNeedsNoneOfThemAndCannotBeServed(t *testing.T) {
	cfg, err := config.LoadWithoutSecrets("testdata/every_key.yaml")
	testkit.Must(t, err)
	for _, path := range open(cfg).Files {
		if filepath.Ext(path) != ".yaml" && filepath.Base(path) != "teams" {
			t.Errorf("%s was read", path)
		}
	}
	if cfg.Judge("mill").Delete("grain.oats").Refusal() == nil {
		t.Error("the policies were not loaded")
	}
	if _, err := proxy.New(cfg); err == nil || !strings.Contains(err.Error(), "must come from config.Load or") {
		t.Errorf("a proxy answers %v", err)
	}
}

func TestWithoutSecretsOnlyOtherMistakesAreFound(t *testing.T) {
	const text = `
clusters:
  a: { client_properties: gone.properties }
  b: { bootstrap: "b:9092", sasl: { mechanism: OAUTHBEARER, oauth: { token_file: gone.txt } } }
  c: { bootstrap: "c:9092", schema_registry: { url: "https://c", username: u, password: "${NOT_SET}", tls: { ca: gone.pem, cert: gone.pem, key: gone.pem } } }
namespaces: { a: { cluster: a } }
listeners: [{ address: 9192, sasl: { mode: relay } }]
audit: { webhooks: [{ url: "${NOT_SET}" }, { url_file: gone.txt }] }
admin: { address: "${ADMIN_ADDRESS_NOT_SET}", token: a, token_file: gone.txt }`
	_, err := config.LoadWithoutSecrets(write(t, t.TempDir(), "config.yaml", text))
	if err == nil || strings.Count(err.Error(), "\n") != 1 || strings.Count(err.Error(), ": admin.") != 2 {
		t.Errorf("want the two mistakes under admin, got:\n%v", err)
	}
}
