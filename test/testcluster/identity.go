package testcluster

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

const (
	certificateFile = "server.crt"
	keyFile         = "server.key"
	tokenFile       = "tokens.csv"

	// contextName names the one context, cluster and user of every kubeconfig.
	contextName = "berth-test"

	credentialLifetime = 365 * 24 * time.Hour
)

// Identity is a way to reach the cluster as one user.
type Identity struct {
	// Config has no client-side rate limit. Copy it before changing it.
	Config *rest.Config
	// Kubeconfig is the path of a file that says the same, for child processes.
	Kubeconfig string
}

// ServiceAccount returns the identity of a ServiceAccount, which it creates if it is missing.
// The kubeconfig's context is set to namespace.
func (c *Cluster) ServiceAccount(ctx context.Context, namespace, name string) (Identity, error) {
	accounts := c.client.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return Identity{}, fmt.Errorf("create ServiceAccount %s/%s: %w", namespace, name, err)
	}
	seconds := int64(credentialLifetime / time.Second)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: &seconds}}
	issued, err := accounts.CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return Identity{}, fmt.Errorf("request a token for ServiceAccount %s/%s: %w", namespace, name, err)
	}
	return c.newIdentity(c.apiAddress, namespace, clientcmdapi.AuthInfo{Token: issued.Status.Token})
}

// ClientCertificate returns an identity that logs in as user with a certificate, which is in its
// Config's CertData and KeyData. It gives the user no rights; HubUser has those of config/spoke.
// A Proxy cannot pass such a login on.
func (c *Cluster) ClientCertificate(user string, groups ...string) (Identity, error) {
	authority, err := tls.LoadX509KeyPair(c.path(certificateFile), c.path(keyFile))
	if err != nil {
		return Identity{}, err
	}
	key, keyPEM, err := newKey()
	if err != nil {
		return Identity{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		NotBefore:   authority.Leaf.NotBefore,
		NotAfter:    authority.Leaf.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return Identity{}, err
	}
	login := clientcmdapi.AuthInfo{ClientCertificateData: encodeCertificate(certificate), ClientKeyData: keyPEM}
	return c.newIdentity(c.apiAddress, metav1.NamespaceDefault, login)
}

// newKey returns a key, also as PEM. It is not RSA, which is slow to generate.
func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return key, keyPEM, err
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// writeCredentials makes the API server's key and the administrator's token. One key serves TLS
// and signs tokens and client certificates.
func (c *Cluster) writeCredentials() (Identity, error) {
	key, keyPEM, err := newKey()
	if err != nil {
		return Identity{}, err
	}
	template := &x509.Certificate{
		SerialNumber:          big.NewInt(1),
		Subject:               pkix.Name{CommonName: contextName},
		IPAddresses:           []net.IP{net.ParseIP(loopback), net.ParseIP(serviceIP), net.ParseIP(NodeIP)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(credentialLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return Identity{}, err
	}
	token := rand.Text()
	err = errors.Join(
		os.WriteFile(c.path(keyFile), keyPEM, 0o600),
		os.WriteFile(c.path(certificateFile), encodeCertificate(certificate), 0o600),
		os.WriteFile(c.path(tokenFile), []byte(token+",admin,admin,system:masters\n"), 0o600),
	)
	if err != nil {
		return Identity{}, err
	}
	return c.newIdentity(c.apiAddress, metav1.NamespaceDefault, clientcmdapi.AuthInfo{Token: token})
}

func (c *Cluster) newIdentity(address, namespace string, login clientcmdapi.AuthInfo) (Identity, error) {
	authority, err := os.ReadFile(c.path(certificateFile))
	if err != nil {
		return Identity{}, err
	}
	server := "https://" + address
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{contextName: {Server: server, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{contextName: &login},
		Contexts:       map[string]*clientcmdapi.Context{contextName: {Cluster: contextName, AuthInfo: contextName, Namespace: namespace}},
		CurrentContext: contextName,
	})
	if err != nil {
		return Identity{}, err
	}
	file, err := os.CreateTemp(c.Dir, "kubeconfig-")
	if err != nil {
		return Identity{}, err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return Identity{}, err
	}
	config := &rest.Config{
		Host:            server,
		BearerToken:     login.Token,
		TLSClientConfig: rest.TLSClientConfig{CAData: authority, CertData: login.ClientCertificateData, KeyData: login.ClientKeyData},
		QPS:             -1,
	}
	return Identity{Config: config, Kubeconfig: file.Name()}, nil
}

// redirect returns id as it reaches a server on another address.
func (c *Cluster) redirect(id Identity, address string) (Identity, error) {
	kubeconfig, err := clientcmd.LoadFromFile(id.Kubeconfig)
	if err != nil {
		return Identity{}, err
	}
	current := kubeconfig.Contexts[contextName]
	if current == nil || id.Config == nil {
		return Identity{}, errors.New("the identity is not one that a test cluster issued")
	}
	return c.newIdentity(address, current.Namespace, clientcmdapi.AuthInfo{Token: id.Config.BearerToken})
}
