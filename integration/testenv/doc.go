// Package testenv runs what integration tests need: real Kubernetes API
// servers on loopback, and the secretbus binary as a process.
//
// A test package shares its clusters, and each test takes a namespace, a NATS
// server and a home directory of its own:
//
//	var cluster = &testenv.Cluster{}
//
//	func TestMain(m *testing.M) { testenv.Main(m, cluster) }
//
//	func TestRotation(t *testing.T) {
//		t.Parallel()
//		ns, bus := cluster.Namespace(t), natstest.New(t)
//		sb := testenv.NewShell(t, "NATS_URL="+bus.URL(), "KUBECONFIG="+cluster.Kubeconfig)
//		sb.Serve("produce", "--config", sb.WriteFile("config.yaml", config))
//		ns.CreateSecret("db", testenv.Data{"password": "one"})
//		...
//	}
//
// Whatever takes a testing.TB fails the test on error and cleans up after it.
// The rest returns errors, and serves programs too.
//
// No controller manager or kubelet runs: workloads get no pods and no status,
// nothing is garbage collected, and a deleted namespace stays terminating.
package testenv
