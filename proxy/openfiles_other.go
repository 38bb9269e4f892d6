//go:build !unix

package proxy

import "math"

func openFileLimit() int { return math.MaxInt32 }
