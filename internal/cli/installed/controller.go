package installed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/settings"
)

// IgnoreFlag makes a command take no settings from the Deployment.
const IgnoreFlag = "ignore-deployment"

const namespaceFlag = "berth-namespace"

// Controller is the installed controller. Its settings are the Deployment's, overridden by the command's own flags.
type Controller struct {
	// Deployment is nil if there is none, or if it is ignored.
	Deployment *appsv1.Deployment
	Settings   *settings.Settings
	Source     Source
	// These are the flags of run that decide which rights it needs, and whether it writes.
	LeaderElect, SecureMetrics, DryRun bool
}

// Source says where the settings came from.
type Source struct {
	// Deployment is NAMESPACE/NAME, or empty if the defaults are used.
	Deployment string `json:"deployment"`
	// Args are the settings taken from the Deployment.
	Args []string `json:"args"`
	// Overrides are the settings given to the command.
	Overrides []string `json:"overrides"`
	// Unverified says that Deployment was taken on its label alone, since the user may not list ClusterRoleBindings.
	Unverified bool `json:"unverified,omitempty"`
	// Ignored has the labelled Deployments outside Berth's namespace. It is set only if the defaults are used.
	Ignored []string `json:"ignored,omitempty"`
}

// Flags are the settings on a command line.
type Flags struct {
	settings *settings.Settings
	flagSet  *pflag.FlagSet
	ignore   bool
}

// Bind adds the settings, and IgnoreFlag, to a command's flags.
func Bind(flags *pflag.FlagSet) *Flags {
	f := &Flags{settings: settings.Default(), flagSet: pflag.NewFlagSet("", pflag.ContinueOnError)}
	f.settings.Bind(f.flagSet)
	flags.AddFlagSet(f.flagSet)
	flags.BoolVar(&f.ignore, IgnoreFlag, false, "Take no settings from the installed Deployment")
	return f
}

// ShowOnly hides from the help all settings but these, and those that find the Deployment and log in to other clusters.
// The others cannot change the command's result, and are still accepted.
func (f *Flags) ShowOnly(names ...string) {
	names = append(names, namespaceFlag, "argocd", "argocd-namespace", "local-servers", "clusters", settings.CommandsFlag, "allow-insecure-clusters")
	f.flagSet.VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains(names, flag.Name) })
}

// Typed is a controller with the settings of the command line alone.
func (f *Flags) Typed() *Controller {
	found := &Controller{Settings: f.settings, Source: Source{Args: []string{}, Overrides: []string{}}}
	f.flagSet.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			found.Source.Overrides = append(found.Source.Overrides, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return found
}

// Find reads the installed controller. A setting on the command line takes the place of the Deployment's.
func (f *Flags) Find(ctx context.Context, finder Finder) (*Controller, error) {
	found := f.Typed()
	if f.ignore {
		return found, nil
	}
	install, err := finder.Find(ctx, f.settings.Namespace, f.flagSet.Changed(namespaceFlag))
	if err != nil {
		return nil, err
	}
	if len(install.Deployments) == 0 {
		found.Source.Ignored = namesOf(install.Ignored)
		// An uninstall deletes the Deployment first, and the binding still tells where it ran.
		if len(install.Namespaces) == 1 && !f.flagSet.Changed(namespaceFlag) {
			found.Settings.Namespace = install.Namespaces[0]
		}
		return found, nil
	}
	if len(install.Deployments) > 1 {
		return nil, fmt.Errorf("there are several Deployments of Berth (%s); choose one with --%s, or pass --%s",
			strings.Join(namesOf(install.Deployments), ", "), namespaceFlag, IgnoreFlag)
	}
	found.Deployment = &install.Deployments[0]
	found.Source.Deployment = client.ObjectKeyFromObject(found.Deployment).String()
	found.Source.Unverified = install.Unverified
	env, err := environmentOf(ctx, finder.Client, found.Deployment)
	if err != nil {
		return nil, err
	}
	return found, f.readArgs(found, env)
}

// readArgs applies the Deployment's arguments, except those that the command line overrides.
func (f *Flags) readArgs(found *Controller, env environment) error {
	if !f.flagSet.Changed(namespaceFlag) {
		found.Settings.Namespace = cmp.Or(env["POD_NAMESPACE"], settings.DefaultNamespace)
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.Usage = func() {}
	found.Settings.Bind(flags)
	settings.BoolVar(flags, &found.LeaderElect, "leader-elect", "")
	settings.BoolVar(flags, &found.SecureMetrics, "metrics-secure", "")
	settings.BoolVar(flags, &found.DryRun, "dry-run", "")

	args := slices.Concat(berthContainer(found.Deployment).Command, berthContainer(found.Deployment).Args)
	for i, arg := range args {
		args[i] = env.expand(arg)
	}
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		isSetting := f.flagSet.Lookup(flag.Name) != nil
		isOverridden := f.flagSet.Changed(flag.Name)
		isUnresolved := strings.Contains(value, "$(")
		switch {
		case isOverridden, isUnresolved && !isSetting:
			return nil
		case flag.Name == settings.CommandsFlag:
			// Those paths are the Pod's, and an object in a cluster must not choose what runs on the user's machine.
			return nil
		case isUnresolved:
			return fmt.Errorf("--%s=%s names a variable that only its Pod can read", flag.Name, value)
		case isSetting:
			found.Source.Args = append(found.Source.Args, "--"+flag.Name+"="+value)
		}
		return flags.Set(flag.Name, value)
	})
	if err != nil {
		return fmt.Errorf("cannot take the settings from Deployment %s: %w; correct it there, or give that flag here",
			found.Source.Deployment, err)
	}
	return nil
}
