package commands_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestAKubeconfigWithTheOIDCAuthProviderWorks(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.Namespace("oidc")
	// A ServiceAccount's token is a JWT that the API server accepts, so it stands in for an ID token.
	id, err := k.ServiceAccount(k.Ctx, "oidc", "user")
	k.Must(err)
	kubectl(k, "create", "clusterrolebinding", "oidc-user", "--clusterrole=cluster-admin", "--serviceaccount=oidc:user")
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/token" {
			fmt.Fprintf(w, `{"access_token": "unused", "token_type": "Bearer", "id_token": %q}`, id.Config.BearerToken)
			return
		}
		fmt.Fprintf(w, `{"token_endpoint": %q}`, "http://"+r.Host+"/token")
	}))
	defer issuer.Close()

	config, err := clientcmd.LoadFromFile(id.Kubeconfig)
	k.Must(err)
	user := config.Contexts[config.CurrentContext].AuthInfo
	config.AuthInfos[user] = &clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{
		Name: "oidc", Config: map[string]string{"idp-issuer-url": issuer.URL, "client-id": "berth", "refresh-token": "refresh"},
	}}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	k.Must(clientcmd.WriteToFile(*config, path))

	k.Eventually(func() string { return berth(k, "explain", "oidc", "--kubeconfig="+path).stdout }).Should(ContainSubstring("Namespace oidc: Active"))
	saved, err := clientcmd.LoadFromFile(path)
	k.Must(err)
	k.Expect(saved.AuthInfos[user].AuthProvider.Config).To(HaveKey("id-token"), "the refreshed token is saved, as kubectl saves it")
}

func TestALoginMayTakeLongerThanAnAnswerFromTheCluster(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.Namespace("slow-login")
	id, err := k.ServiceAccount(k.Ctx, "slow-login", "user")
	k.Must(err)
	kubectl(k, "create", "clusterrolebinding", "slow-login", "--clusterrole=cluster-admin", "--serviceaccount=slow-login:user")

	const api = "client.authentication.k8s.io/v1"
	credential := fmt.Sprintf(`{"apiVersion": %q, "kind": "ExecCredential", "status": {"token": %q}}`, api, id.Config.BearerToken)
	config, err := clientcmd.LoadFromFile(id.Kubeconfig)
	k.Must(err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: api, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		Command: "/bin/sh", Args: []string{"-c", `sleep 11; echo "$0"`, credential},
	}}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	k.Must(clientcmd.WriteToFile(*config, path))
	k.Expect(table(k, 0, "explain", "slow-login", "--kubeconfig="+path)).To(ContainSubstring("Namespace slow-login: Active"))
}
