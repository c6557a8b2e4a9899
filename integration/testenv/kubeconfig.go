package testenv

import (
	"crypto/rand"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// WriteKubeconfig saves config's address and credentials as a kubeconfig file
// that lasts until the cluster is closed, and returns its path.
func (c *Cluster) WriteKubeconfig(config *rest.Config) (string, error) {
	path := c.path("kubeconfig-" + rand.Text())
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: c.Name,
		Contexts:       map[string]*clientcmdapi.Context{c.Name: {Cluster: c.Name, AuthInfo: c.Name}},
		Clusters: map[string]*clientcmdapi.Cluster{c.Name: {
			Server:                   config.Host,
			CertificateAuthorityData: config.CAData,
		}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{c.Name: {
			ClientCertificateData: config.CertData,
			ClientKeyData:         config.KeyData,
			Token:                 config.BearerToken,
		}},
	}, path)
}

// Via returns an administrator's configuration that reaches the API server
// through a TCP proxy at addr.
func (c *Cluster) Via(addr string) *rest.Config {
	config := rest.CopyConfig(c.Config)
	config.Host = "https://" + addr
	return config
}

// WithToken returns a configuration whose only credential is token.
func (c *Cluster) WithToken(token string) *rest.Config {
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = token
	return config
}
