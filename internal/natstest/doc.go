// Package natstest runs real NATS servers with JetStream inside the calling
// process, on loopback, with their stores in temporary directories.
//
// Tests call [New] or [NewCluster], which clean up after themselves. Programs
// call [Launch] or [LaunchCluster], and Close.
package natstest
