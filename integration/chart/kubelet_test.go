package chart_test

import (
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/testwait"
)

// pod stands in for the kubelet. It gives a process its container's arguments,
// variables and files, as the API server has them. Only paths, addresses and sizes differ.
type pod struct {
	release
	shell     *testenv.Shell
	container corev1.Container
	env       map[string]string
	// moved holds pairs of a text in the pod's arguments and what it is here.
	moved []string
}

func (r release) pod(spec corev1.PodSpec, moved ...string) *pod {
	r.t.Helper()
	p := &pod{release: r, shell: testenv.NewShell(r.t), container: spec.Containers[0], env: map[string]string{}, moved: moved}
	for _, mount := range p.container.VolumeMounts {
		p.moved = append(p.moved, "="+mount.MountPath, "="+filepath.Join(p.shell.Home.Dir, mount.MountPath))
		// Any other volume is a claim, which starts empty.
		if i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }); i >= 0 {
			p.mount(mount.MountPath, spec.Volumes[i])
		}
	}
	for _, variable := range p.container.Env {
		value := p.expand(variable.Value)
		if from := variable.ValueFrom; from != nil {
			value = r.secretValue(from.SecretKeyRef.Name, from.SecretKeyRef.Key)
		}
		p.env[variable.Name] = value
		p.shell.Setenv(variable.Name, value)
	}
	return p
}

func (p *pod) mount(dir string, volume corev1.Volume) {
	p.t.Helper()
	if volume.ConfigMap != nil {
		configMap, err := cluster.Client.CoreV1().ConfigMaps(p.namespace).Get(p.t.Context(), volume.ConfigMap.Name, metav1.GetOptions{})
		testwait.Must(p.t, err)
		for name, text := range configMap.Data {
			p.shell.WriteFile(filepath.Join(dir, name), text)
		}
		return
	}
	for _, source := range volume.Projected.Sources {
		for _, item := range source.Secret.Items {
			p.shell.WriteFile(filepath.Join(dir, item.Path), p.secretValue(source.Secret.Name, item.Key))
		}
	}
}

func (r release) secretValue(name, key string) string {
	r.t.Helper()
	secret, err := cluster.Client.CoreV1().Secrets(r.namespace).Get(r.t.Context(), name, metav1.GetOptions{})
	testwait.Must(r.t, err)
	if len(secret.Data[key]) == 0 {
		r.t.Fatalf("Secret %s has no %s", name, key)
	}
	return string(secret.Data[key])
}

var reference = regexp.MustCompile(`\$\$|\$\(\w+\)`)

func (p *pod) expand(text string) string {
	return reference.ReplaceAllStringFunc(strings.NewReplacer(p.moved...).Replace(text), func(match string) string {
		if match == "$$" {
			return "$"
		}
		return p.env[match[2:len(match)-1]]
	})
}

func (p *pod) exec(command ...string) *testenv.Process {
	p.t.Helper()
	program, err := testenv.Binary()
	if command[0] != "secretbus" {
		program, err = testenv.Tool(command[0])
	}
	testwait.Must(p.t, err)
	var args []string
	for _, arg := range command[1:] {
		args = append(args, p.expand(arg))
	}
	return p.shell.StartCommand(p.shell.Home.Command(program, args...))
}

func (p *pod) start() *testenv.Process {
	p.t.Helper()
	return p.exec(slices.Concat(p.container.Command, p.container.Args)...)
}

// startNATS runs the chart's own NATS, and returns its address once its hook has passed.
func (r release) startNATS() (string, *pod) {
	r.t.Helper()
	set, err := cluster.Client.AppsV1().StatefulSets(r.namespace).Get(r.t.Context(), "secretbus-nats", metav1.GetOptions{})
	testwait.Must(r.t, err)
	addr, err := freeport.Addr()
	testwait.Must(r.t, err)
	host, port, _ := net.SplitHostPort(addr)
	p := r.pod(set.Spec.Template.Spec, "--addr=0.0.0.0", "--addr="+host, "--port=4222", "--port="+port, "127.0.0.1:4222", addr,
		"--max-bytes=2.5Gi", "--max-bytes=64Mi") // the server must have that much disk
	p.start()
	if hook := p.shell.Wait(p.exec(p.container.Lifecycle.PostStart.Exec.Command...)); hook.Code != 0 {
		r.t.Fatalf("postStart: %s", hook.Stderr)
	}
	return addr, p
}

// start runs every replica of the components under their own accounts, and
// returns once their probes pass.
func (r release) start(natsAddr string, components ...string) (all []*testenv.Process) {
	r.t.Helper()
	var probes []func() error
	for _, component := range components {
		deployment, err := cluster.Client.AppsV1().Deployments(r.namespace).Get(r.t.Context(), "secretbus-"+component, metav1.GetOptions{})
		testwait.Must(r.t, err)
		spec := deployment.Spec.Template.Spec
		account := r.account(component, spec.ServiceAccountName)
		for range *deployment.Spec.Replicas {
			addr, err := freeport.Addr()
			testwait.Must(r.t, err)
			p := r.pod(spec, "--listen=:8080", "--listen="+addr, "secretbus-nats."+r.namespace+".svc:4222", natsAddr)
			p.shell.Setenv("KUBECONFIG", account.Kubeconfig)
			process := p.start()
			process.Addr = addr
			all = append(all, process)
			for _, probe := range []*corev1.Probe{p.container.LivenessProbe, p.container.ReadinessProbe} {
				probes = append(probes, func() error {
					if process.Exited() {
						r.t.Fatalf("%s has exited", component)
					}
					_, err := process.Get(r.t.Context(), probe.HTTPGet.Path)
					return err
				})
			}
		}
	}
	for _, probe := range probes {
		testwait.Eventually(r.t, "a probe to pass", probe)
	}
	return all
}

// account signs in, and waits until the API server honours the component's roles.
func (r release) account(component, name string) *testenv.Account {
	r.t.Helper()
	ctx, rbac := r.t.Context(), cluster.Client.RbacV1()
	account, err := cluster.Account(ctx, r.namespace, name)
	testwait.Must(r.t, err)
	own := metav1.ListOptions{FieldSelector: "metadata.name=" + r.namespace + ":secretbus-" + component}
	roles, err := rbac.Roles("").List(ctx, own)
	testwait.Must(r.t, err)
	clusterRoles, err := rbac.ClusterRoles().List(ctx, own)
	testwait.Must(r.t, err)
	for _, role := range clusterRoles.Items {
		roles.Items = append(roles.Items, rbacv1.Role{Rules: role.Rules})
	}
	for _, role := range roles.Items {
		testwait.Must(r.t, account.Await(ctx, true, role.Namespace, role.Rules...))
	}
	return account
}
