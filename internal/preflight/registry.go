package preflight

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/registry"
)

// checkRegistry lists the subjects of the cluster's schema registry, if it has one.
func (c *checker) checkRegistry(ctx context.Context) {
	settings := c.cluster.Registry
	if settings == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client, err := registry.NewClient(settings, nil, zerolog.Nop())
	if err == nil {
		defer client.Close()
		err = client.Probe(ctx)
	}
	if err != nil {
		c.add(Failed, fmt.Sprintf("the schema registry at %s does not list its subjects: %v", settings.URL, err),
			fmt.Sprintf("check the url, username, password and tls under clusters.%s.schema_registry", c.cluster.Name))
		return
	}
	c.add(Passed, fmt.Sprintf("the schema registry at %s lists its subjects", settings.URL), "")
}
