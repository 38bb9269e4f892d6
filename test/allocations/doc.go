// Package allocations counts what a running gateway allocates on its data lane. It is a package of its own because
// it changes the process's memory profiling.
package allocations
