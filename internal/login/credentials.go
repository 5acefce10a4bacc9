package login

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"unicode"
)

// authorization is the value of an Authorization header, and what in it must never be quoted.
type authorization struct {
	header  string
	secrets secrets
}

// credentials give each request its authorization.
type credentials interface {
	// get waits no longer than ctx. Work that it starts goes on until lifetime ends.
	get(ctx, lifetime context.Context) (authorization, error)
	// rejected reports that the server answered 401.
	rejected(authorization)
	// wait returns when no work that get started is running.
	wait()
}

// chooseCredentials follows Argo CD's order: awsAuthConfig, then execProviderConfig, then a token or a password.
func chooseCredentials(config clusterConfig, policy Policy) (credentials, error) {
	exec := config.Exec
	if config.AWS != nil {
		exec = new(config.AWS.asExec())
	}
	switch {
	case exec != nil && config.TLS.hasCertificate():
		// client-go, and so Argo CD, never runs the command when it has a certificate.
		return fixedCredentials{}, nil
	case exec != nil:
		permitted, err := permitCommand(*exec, policy)
		if err != nil {
			return nil, err
		}
		return &tokenCache{fetch: permitted.run, limiter: cmp.Or(policy.Limiter, NewLimiter())}, nil
	case config.BearerToken != "" && config.Username != "":
		return nil, errors.New("the cluster Secret has both a bearerToken and a username, which Argo CD refuses too; remove one")
	case strings.ContainsFunc(config.BearerToken, unicode.IsControl):
		return nil, errors.New("the cluster Secret's bearerToken holds a line break or another control character; remove it")
	case config.BearerToken != "":
		return fixedCredentials(bearer(config.BearerToken)), nil
	case config.Username != "":
		encoded := basicAuth(config.Username, config.Password)
		return fixedCredentials{header: "Basic " + encoded, secrets: secretsOf(encoded, config.Password)}, nil
	default:
		return fixedCredentials{}, nil
	}
}

func bearer(token string) authorization {
	return authorization{header: "Bearer " + token, secrets: secretsOf(token)}
}

func basicAuth(username, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
}

// fixedCredentials are a token or a password from the Secret itself, or no header at all.
type fixedCredentials authorization

func (c fixedCredentials) get(_, _ context.Context) (authorization, error) {
	return authorization(c), nil
}

func (fixedCredentials) rejected(authorization) {}

func (fixedCredentials) wait() {}
