// Package schema is the wire contract of secretbus: events, outcomes, their
// subjects and their JSON Schema. It imports only the standard library.
//
// Within v1, fields, types and states are only added. Readers skip what they
// do not know.
package schema
