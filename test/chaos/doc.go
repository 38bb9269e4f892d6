// Package chaos holds the built binary to the promises of docs/reference/reliability.md. Its tests need Linux and the build tag
// chaos; make/chaos.mk has a target for each. Flags go in CHAOSFLAGS:
//
//	-seed N       of the order and targets of the faults; default: the time
//	-records N    the least that are produced (1000000)
//	-faults N     how many are caused (50)
//	-soak D       how long the soak lasts (10m)
package chaos
