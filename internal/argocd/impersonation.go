package argocd

import "strings"

// Impersonation says as whom Argo CD deploys an Application.
type Impersonation struct {
	// Enabled is false if it uses its own credentials.
	Enabled bool
	// Namespace and Name are those of the ServiceAccount. They are empty if the project has none for the destination, and Argo CD then deploys nothing.
	Namespace, Name string
}

// String is NAMESPACE/NAME.
func (i Impersonation) String() string { return i.Namespace + "/" + i.Name }

// MayImpersonate reports whether argocd-cm turns impersonation on.
func (config *Config) MayImpersonate() bool { return config.Settings.impersonates }

// impersonationOf takes the first entry of destinationServiceAccounts that fits, as Argo CD does.
func (config *Config) impersonationOf(limits *AppProjectSpec, server, namespace string) Impersonation {
	if !config.Settings.impersonates {
		return Impersonation{}
	}
	none := Impersonation{Enabled: true}
	for _, entry := range limits.DestinationServiceAccounts {
		fitsServer, serverErr := matchGlob(entry.Server, server)
		fitsNamespace, namespaceErr := matchGlob(entry.Namespace, namespace)
		account := entry.DefaultServiceAccount
		switch {
		case serverErr != nil || namespaceErr != nil:
			return none
		case !fitsServer || !fitsNamespace:
			continue
		case strings.TrimSpace(account) == "" || strings.ContainsAny(account, `!*[]{}\/`):
			return none
		}
		if accountNamespace, name, isQualified := strings.Cut(account, ":"); isQualified {
			return Impersonation{Enabled: true, Namespace: accountNamespace, Name: name}
		}
		return Impersonation{Enabled: true, Namespace: namespace, Name: account}
	}
	return Impersonation{Enabled: !config.Settings.impersonationIsOptional}
}
