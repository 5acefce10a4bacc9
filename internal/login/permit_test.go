package login

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const authCommand = "argocd-k8s-auth"

var mapped = Policy{Commands: map[string]string{authCommand: "/mapped/argocd", "/opt/tool": "/mapped/tool", "relative": "tool"}}

func TestOnlyAMappedPathRuns(t *testing.T) {
	g := NewWithT(t)
	for asked, want := range map[string]string{
		authCommand:                     "/mapped/argocd",
		"/usr/local/bin/" + authCommand: "/mapped/argocd",
		"/opt/tool":                     "/mapped/tool",
	} {
		permitted, err := permitCommand(execConfig{Command: asked}, mapped)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(permitted.path).To(Equal(want))
	}
	for _, asked := range []string{"tool", "/other/tool", "/mapped/argocd", "relative"} {
		g.Expect(permitCommand(execConfig{Command: asked}, mapped)).Error().To(MatchError(ContainSubstring("--cluster-commands")), asked)
	}
	g.Expect(permitCommand(execConfig{Command: authCommand, APIVersion: credential}, mapped)).Error().To(failWithoutLeak("unknown apiVersion"))
}

func TestArgumentsAreChecked(t *testing.T) {
	g := NewWithT(t)
	check := func(line string) error {
		_, err := permitCommand(execConfig{Command: authCommand, Args: strings.Fields(line)}, mapped)
		return err
	}
	for _, line := range []string{
		"", "gcp", "azure", "aws --cluster-name prod_1", "aws --cluster-name=prod --profile team.a", "aws --profile /mount/profile",
		"aws --cluster-name prod --role-arn arn:aws-us-gov:iam::123456789012:role/path/berth",
	} {
		g.Expect(check(line)).To(Succeed(), line)
	}
	for _, line := range []string{
		"version", "s3cr3t", "gcp --help", "azure s3cr3t", "--cluster-name prod aws", "aws prod", "aws --cluster-name",
		"aws --cluster-name --profile", "aws --cluster-name=", "aws --token=s3cr3t", "aws --role-arn s3cr3t",
	} {
		g.Expect(check(line)).To(failWithoutLeak("arguments that Berth does not pass on"), line)
	}
}

func TestFixedArgumentsTakeThePlaceOfTheSecrets(t *testing.T) {
	g := NewWithT(t)
	for mapping, want := range map[string]string{"/bin/login;get-token;--env=prod": "get-token --env=prod", "/bin/login;": ""} {
		permitted, err := permitCommand(execConfig{Command: "login", Args: []string{"--token=s3cr3t"}}, Policy{Commands: map[string]string{"login": mapping}})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(permitted.path).To(Equal("/bin/login"))
		g.Expect(strings.Join(permitted.args, " ")).To(Equal(want))
	}
}

func TestVariablesAreChecked(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("AZURE_AUTHORITY_HOST", "https://pod.invalid/")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "/mount/key.json")
	t.Setenv("HTTPS_PROXY", "http://pod.invalid")
	check := func(variable string) error {
		name, value, _ := strings.Cut(variable, "=")
		_, err := permitCommand(execConfig{Command: authCommand, Env: map[string]string{name: value}}, mapped)
		return err
	}
	for _, variable := range []string{
		"AWS_REGION=us-gov-east-1", "AWS_SECRET_ACCESS_KEY=a/b+c=", "AAD_LOGIN_METHOD=spn", "AAD_ENVIRONMENT_NAME=AzurePublicCloud",
		"GOOGLE_APPLICATION_CREDENTIALS=/mount/key.json",
		"AZURE_TENANT_ID=0a-1b", "AZURE_AUTHORITY_HOST=https://pod.invalid/", "AAD_SERVER_APPLICATION_ID=6dae42f8-4368-4678-94ff-3960e28e3630",
	} {
		g.Expect(check(variable)).To(Succeed(), variable)
	}
	for _, name := range []string{
		"ARGOCD_BINARY_NAME", "PATH", "HOME", "LD_PRELOAD", "GODEBUG", "HTTPS_PROXY", "SSL_CERT_FILE", "KUBERNETES_EXEC_INFO",
		"AWS_ENDPOINT_URL", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_REGION",
		"GOOGLE_APPLICATION_CREDENTIALS", "GCE_METADATA_HOST", "AZURE_AUTHORITY_HOST", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_TENANT_ID",
		"AAD_SERVER_APPLICATION_ID", "AAD_SERVICE_PRINCIPAL_CLIENT_CERTIFICATE", "AAD_ENVIRONMENT_NAME", "AAD_LOGIN_METHOD",
	} {
		g.Expect(check(name + "=s3cr3t.invalid/")).To(failWithoutLeak(name))
	}
	g.Expect(check("HTTPS_PROXY=http://pod.invalid")).To(failWithoutLeak("HTTPS_PROXY"))
	g.Expect(check("AAD_LOGIN_METHOD=azurecli")).To(failWithoutLeak("workloadidentity"))
	g.Expect(check("AWS_SESSION_TOKEN=s3cr3t\x00")).To(failWithoutLeak("AWS_SESSION_TOKEN"))
	g.Expect(check("KEY s3cr3t")).To(failWithoutLeak("name is not valid"))
}
