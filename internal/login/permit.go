package login

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	execV1      = "client.authentication.k8s.io/v1"
	execV1beta1 = "client.authentication.k8s.io/v1beta1"
)

var (
	// plainName is the name of a command or a variable. Other text may be a misplaced credential, and is not quoted.
	plainName = regexp.MustCompile(`^[\w.+-]{1,64}$`)
	// A region or a tenant becomes part of a URL, so it must not be able to change the host.
	awsRegion   = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)
	azureTenant = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]*$`)
	awsName     = regexp.MustCompile(`^\w[\w.@+=,:/-]*$`)
	// A profile is only ever looked up by name, also one that looks like a path, as in Argo CD's manual.
	awsProfile = regexp.MustCompile(`^[\w/][\w.@+=,:/-]*$`)
	awsRole    = regexp.MustCompile(`^arn:[\w-]+:iam::\d+:role/[\w.@+=,/-]+$`)
	anyText    = regexp.MustCompile(`^\P{Cc}*$`)
)

// awsFlags are the flags of "argocd-k8s-auth aws". Its gcp and azure have none.
var awsFlags = map[string]*regexp.Regexp{"--cluster-name": awsName, "--role-arn": awsRole, "--profile": awsProfile}

// secretVariables are the variables that a cluster Secret may set, with their values.
// None of them picks a program, a file, or the host that receives the Pod's own credentials.
var secretVariables = map[string]*regexp.Regexp{
	"AWS_ACCESS_KEY_ID":          anyText,
	"AWS_SECRET_ACCESS_KEY":      anyText,
	"AWS_SESSION_TOKEN":          anyText,
	"AWS_REGION":                 awsRegion,
	"AWS_DEFAULT_REGION":         awsRegion,
	"AWS_PROFILE":                awsName,
	"AWS_STS_REGIONAL_ENDPOINTS": regexp.MustCompile(`^(regional|legacy)$`),

	"AZURE_TENANT_ID":                     azureTenant,
	"AZURE_CLIENT_ID":                     anyText,
	"AZURE_CLIENT_SECRET":                 anyText,
	"AAD_SERVICE_PRINCIPAL_CLIENT_ID":     anyText,
	"AAD_SERVICE_PRINCIPAL_CLIENT_SECRET": anyText,
	"AAD_USER_PRINCIPAL_NAME":             anyText,
	"AAD_USER_PRINCIPAL_PASSWORD":         anyText,
	// The other methods run another program or wait for a person.
	"AAD_LOGIN_METHOD":     regexp.MustCompile(`^(workloadidentity|spn|msi|ropc)$`),
	"AAD_ENVIRONMENT_NAME": regexp.MustCompile(`^Azure(Public|USGovernment|China)Cloud$`),
	// This is the audience of AKS. Another would get the Secret's server a token for another Azure service.
	"AAD_SERVER_APPLICATION_ID": regexp.MustCompile(`^6dae42f8-4368-4678-94ff-3960e28e3630$`),
}

// cloudVariable matches the variables that a cluster Secret may repeat with the value that Berth's own environment has.
var cloudVariable = regexp.MustCompile(`^(AWS|AZURE|AAD|MSI|IDENTITY|GOOGLE|GCE|CLOUDSDK)_\w{1,55}$`)

// inheritedVariable matches the variables of Berth's own that a command gets: its cloud identity, and its way to the cloud.
var inheritedVariable = regexp.MustCompile(`^((AWS|AZURE|AAD|MSI|IDENTITY|GOOGLE|GCE|CLOUDSDK)_\w+|` +
	`HOME|PATH|TMPDIR|SSL_CERT_(FILE|DIR)|(HTTPS?|NO)_PROXY|(https?|no)_proxy)=`)

// permitCommand checks what a cluster Secret asks to run, and puts the administrator's path in the place of the Secret's.
func permitCommand(config execConfig, policy Policy) (command, error) {
	name := filepath.Base(config.Command)
	if config.Command == "" || !plainName.MatchString(name) {
		return command{}, errors.New("the cluster Secret's execProviderConfig names no program; set its command to a name that --cluster-commands maps")
	}
	if policy.WhyNoCommands != "" {
		return command{}, fmt.Errorf("the cluster Secret logs in with the command %s, and %s", name, policy.WhyNoCommands)
	}
	path, fixed, hasFixed := strings.Cut(cmp.Or(policy.Commands[config.Command], policy.Commands[name]), ";")
	if !filepath.IsAbs(path) {
		return command{}, fmt.Errorf("the cluster Secret logs in with the command %s, which Berth may not run; "+
			"permit it with --cluster-commands=%[1]s=/ABSOLUTE/PATH", name)
	}
	apiVersion := cmp.Or(config.APIVersion, execV1beta1)
	if apiVersion != execV1 && apiVersion != execV1beta1 {
		return command{}, fmt.Errorf("the cluster Secret's execProviderConfig has an unknown apiVersion; use %s or %s", execV1beta1, execV1)
	}
	if hasFixed {
		config.Args = strings.FieldsFunc(fixed, func(r rune) bool { return r == ';' })
	} else if !permittedArguments(config.Args) {
		return command{}, fmt.Errorf("the cluster Secret gives the login command %s arguments that Berth does not pass on; "+
			`use none, "gcp", "azure", or "aws" with valid values for --cluster-name, --role-arn and --profile, `+
			"or give it arguments of your own with --cluster-commands=%[1]s=PATH;ARGUMENT", name)
	}

	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !inheritedVariable.MatchString(variable) })
	for _, variable := range slices.Sorted(maps.Keys(config.Env)) {
		if err := checkVariable(variable, config.Env[variable]); err != nil {
			return command{}, err
		}
		// Of two values for one name, os/exec takes the last.
		env = append(env, variable+"="+config.Env[variable])
	}
	env = append(env, fmt.Sprintf(`KUBERNETES_EXEC_INFO={"kind":"ExecCredential","apiVersion":%q,"spec":{"interactive":false}}`, apiVersion))
	return command{name: name, path: path, args: config.Args, env: env}, nil
}

func permittedArguments(args []string) bool {
	if len(args) == 0 {
		return true
	}
	if args[0] != "aws" {
		return len(args) == 1 && (args[0] == "gcp" || args[0] == "azure")
	}
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		flag, value, joined := strings.Cut(rest[0], "=")
		if !joined && len(rest) > 1 {
			rest = rest[1:]
			value = rest[0]
		}
		if pattern, known := awsFlags[flag]; !known || !pattern.MatchString(value) {
			return false
		}
	}
	return true
}

func checkVariable(name, value string) error {
	pattern, known := secretVariables[name]
	own, isSet := os.LookupEnv(name)
	switch {
	case known && pattern.MatchString(value), cloudVariable.MatchString(name) && isSet && value == own:
		return nil
	case known:
		return fmt.Errorf("the cluster Secret gives %s a value that Berth does not pass to a login command; "+
			"it must match %s, or be the value on Berth's Pod", name, pattern)
	case cloudVariable.MatchString(name):
		return fmt.Errorf("the cluster Secret sets %s for its login command, and Berth's own environment does not have that value; "+
			"set it alike on Berth's Pod, and mount any file that it names", name)
	case plainName.MatchString(name):
		return fmt.Errorf("the cluster Secret sets %s, which Berth does not pass to a login command; remove it from the Secret", name)
	default:
		return errors.New("the cluster Secret's execProviderConfig has a variable whose name is not valid; remove it")
	}
}
