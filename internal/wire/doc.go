// Package wire moves Kafka frames between sockets without allocating: buffers and their budget, a reader and a
// writer per direction, walkers that find the names and batches of Produce and Fetch in place, and record batches.
//
// The walkers parse bytes that the broker then parses again, and two parsers that disagree are a way around the
// policy. So they refuse whatever is doubtful, and property tests hold them equal to kmsg at every version.
package wire
