// Package franzgo runs franz-go's own test suite through the gateway. `make franz-go-suite` runs it.
package franzgo
