// Package resilience tests what docs/reference/reliability.md promises, with nothing but Go: reload, drain, replicas,
// back-pressure, limits and failures. Package chaos does so at scale.
package resilience
