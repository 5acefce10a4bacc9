package testcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Registration is the content of an Argo CD cluster Secret.
type Registration struct {
	Name   string
	Server string
	// Project makes it a cluster of that AppProject alone.
	Project string
	Config  ClusterConfig
	// Labels and Annotations are added to the Secret.
	Labels, Annotations map[string]string
}

// ClusterConfig is the key "config" of a cluster Secret.
type ClusterConfig struct {
	Username           string              `json:"username,omitempty"`
	Password           string              `json:"password,omitempty"`
	BearerToken        string              `json:"bearerToken,omitempty"`
	TLSClientConfig    TLSClientConfig     `json:"tlsClientConfig"`
	AWSAuthConfig      *AWSAuthConfig      `json:"awsAuthConfig,omitempty"`
	ExecProviderConfig *ExecProviderConfig `json:"execProviderConfig,omitempty"`
	ProxyURL           string              `json:"proxyUrl,omitempty"`
}

// TLSClientConfig says which server to trust, and holds a client certificate.
type TLSClientConfig struct {
	Insecure   bool   `json:"insecure"`
	ServerName string `json:"serverName,omitempty"`
	CAData     []byte `json:"caData,omitempty"`
	CertData   []byte `json:"certData,omitempty"`
	KeyData    []byte `json:"keyData,omitempty"`
}

// AWSAuthConfig is Argo CD's short form of the login command for EKS.
type AWSAuthConfig struct {
	ClusterName string `json:"clusterName,omitempty"`
	RoleARN     string `json:"roleARN,omitempty"`
	Profile     string `json:"profile,omitempty"`
}

// ExecProviderConfig is a login command.
type ExecProviderConfig struct {
	Command    string            `json:"command,omitempty"`
	Args       []string          `json:"args,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	APIVersion string            `json:"apiVersion,omitempty"`
}

// Registration describes the identity's server and login under a name.
func (id Identity) Registration(name string) Registration {
	return Registration{Name: name, Server: id.Config.Host, Config: ClusterConfig{
		BearerToken:     id.Config.BearerToken,
		TLSClientConfig: TLSClientConfig{CAData: id.Config.CAData, CertData: id.Config.CertData, KeyData: id.Config.KeyData},
	}}
}

// Register stores a registration in the namespace argocd, as the Secret cluster-NAME or
// cluster-PROJECT-NAME. If that Secret exists, it is updated.
func (c *Cluster) Register(ctx context.Context, r Registration) (*corev1.Secret, error) {
	config, err := json.Marshal(r.Config)
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "cluster-" + strings.TrimPrefix(r.Project+"-"+r.Name, "-"),
			Labels:      map[string]string{"argocd.argoproj.io/secret-type": "cluster"},
			Annotations: r.Annotations,
		},
		Data: map[string][]byte{"name": []byte(r.Name), "server": []byte(r.Server), "config": config},
	}
	maps.Copy(secret.Labels, r.Labels)
	if r.Project != "" {
		secret.Data["project"] = []byte(r.Project)
	}

	secrets := c.client.CoreV1().Secrets("argocd")
	stored, err := secrets.Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		stored, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("register cluster %s: %w", r.Name, err)
	}
	return stored, nil
}
