// Package secure tests how secretbus logs in to NATS, what the shipped server
// configuration allows each user, and the metrics that the alerts rest on.
package secure
