// Package producer watches Kubernetes objects and stores each change as one
// event on NATS JetStream. Events hold keyed fingerprints, never values.
//
// The log is a producer's only state: it compares what the cluster holds with
// each object's last event, and publishes the difference. So it catches up
// after any outage, and any number of replicas can run with no leader.
package producer
