package login

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// clusterConfig is the key "config" of a cluster Secret, as Argo CD's ClusterConfig defines it.
type clusterConfig struct {
	Username           string      `json:"username"`
	Password           string      `json:"password"`
	BearerToken        string      `json:"bearerToken"`
	TLS                tlsConfig   `json:"tlsClientConfig"`
	AWS                *awsConfig  `json:"awsAuthConfig"`
	Exec               *execConfig `json:"execProviderConfig"`
	DisableCompression bool        `json:"disableCompression"`
	ProxyURL           string      `json:"proxyUrl"`
}

type tlsConfig struct {
	Insecure   bool   `json:"insecure"`
	ServerName string `json:"serverName"`
	CertData   []byte `json:"certData"`
	KeyData    []byte `json:"keyData"`
	CAData     []byte `json:"caData"`
}

func (c tlsConfig) hasCertificate() bool { return len(c.CertData) > 0 && len(c.KeyData) > 0 }

type execConfig struct {
	Command    string            `json:"command"`
	Args       []string          `json:"args"`
	Env        map[string]string `json:"env"`
	APIVersion string            `json:"apiVersion"`
}

type awsConfig struct {
	ClusterName string `json:"clusterName"`
	RoleARN     string `json:"roleARN"`
	Profile     string `json:"profile"`
}

// asExec gives the command line that Argo CD makes of an awsAuthConfig.
func (c awsConfig) asExec() execConfig {
	args := []string{"aws", "--cluster-name", c.ClusterName}
	if c.RoleARN != "" {
		args = append(args, "--role-arn", c.RoleARN)
	}
	if c.Profile != "" {
		args = append(args, "--profile", c.Profile)
	}
	return execConfig{Command: "argocd-k8s-auth", Args: args, APIVersion: execV1beta1}
}

// parseConfig words its own errors, since the decoder's quote the input.
func parseConfig(text []byte) (clusterConfig, error) {
	var config clusterConfig
	if len(text) == 0 {
		return config, nil
	}
	err := json.Unmarshal(text, &config)
	if err == nil {
		return config, nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return config, fmt.Errorf("the cluster Secret's config is not valid JSON; correct it near byte %d", syntax.Offset)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return config, fmt.Errorf("the cluster Secret's config has a value of the wrong type; correct it near byte %d", mismatch.Offset)
	}
	return config, errors.New("the cluster Secret's caData, certData or keyData is not base64; encode the whole PEM text")
}

// parseServer words its own errors, since url.Parse's quote the input.
func parseServer(server string, policy Policy) (*url.URL, error) {
	// client-go takes a bare HOST:PORT too.
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}
	address, err := url.Parse(server)
	switch {
	// A slash in a password ends the host early, so the parsed URL does not always show the user.
	case strings.Contains(server, "@"):
		return nil, errors.New("the cluster Secret's server holds a user name or password; move them to username and password in its config")
	case err != nil || address.Hostname() == "" || (address.Scheme != "https" && address.Scheme != "http"):
		return nil, errors.New("the cluster Secret's server is not a valid URL; write it as https://HOST:PORT")
	case address.Scheme == "http" && !policy.AllowInsecure:
		return nil, errors.New("the cluster Secret's server uses plain HTTP; use https://, or permit it with --allow-insecure-clusters")
	}
	// client-go ignores a query, which could hold a credential.
	return &url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}, nil
}
