// Package bench measures the gateway beside HAProxy, on Linux. The measurements
// are tests under the build tag bench, because the test harness starts and
// ends their processes.
//
//	make bench
//	make bench BENCHFLAGS='-loads commit -routes haproxy,haproxy-splice,topicwarden -rounds 3'
//	make bench BENCHFLAGS='-loads commit -routes topicwarden -rounds 1 -profile /tmp/profiles'
//	make bench-rates
//
// The flags are:
//
//	-loads LIST     produce, fetch, fetch-id, fetch-alias, small, round-trip, commit, heartbeat, metadata,
//	                gc, tools, idle, mixed (default all)
//	-routes LIST    direct, haproxy, haproxy-splice, topicwarden, topicwarden-full, haproxy-tls,
//	                topicwarden-tls (default all, but direct, full and TLS skip some steps)
//	-rounds N       times that each route takes its turn at each load (default 5)
//	-duration D     length of a turn (default 800ms)
//	-profile DIR    save the gateway's CPU and allocation profiles for each load
//	-chart FILE     draw the chart
//	-binary FILE    measure this gateway binary, not a fresh build
//	-broker-port N  let the broker also listen on 127.0.0.1:N, for the next flag
//	-proxy NAME,ADDRESS,PID
//	                also measure a running proxy whose upstream is that port; may be repeated
//
// Relative paths start at this folder. Of the flags, bench-rates takes
// -rounds, -duration and -binary.
//
// CPU time is the proxy process's own, user and system. The steps that are not
// plain loads are gc, which counts the gateway's collections and allocations
// under each chosen load, tools, which runs Kafka's own performance tools
// once, and idle. A reply that holds an error fails the run. So does a missed
// target, but not one that is too close to call; more rounds may settle that.
package bench
