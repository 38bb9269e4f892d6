// Package harness runs real Apache Kafka, real clients and the topicwarden binary on loopback, for black-box tests.
//
// What it needs beyond Java 17, Maven, Python 3 and Node.js it fetches once, at pinned versions, into the folder that
// TOPICWARDEN_TEST_CACHE names (by default topicwarden-test in the user's cache folder). A missing tool fails the test.
// Every process ends with the test that started it. The package works on Linux and macOS.
package harness
