// Package resilience tests what docs/reliability.md promises, with nothing but Go: reload, drain, replicas,
// back-pressure, limits and failures. Package chaos does so at scale.
package resilience
