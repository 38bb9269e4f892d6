// Package wire moves Kafka frames between sockets without allocating. It has the buffers and their memory budget, a
// reader and a writer for each direction, and walkers: parsers that find the names and records of Produce and Fetch in
// place. What is inside the records is left to package batch.
//
// The walkers parse bytes that the broker then parses again, and two parsers that disagree are a way around the
// policy. So they refuse whatever is ambiguous, and property tests check that they agree with kmsg at every version.
package wire
