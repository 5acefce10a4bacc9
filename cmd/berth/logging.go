package main

import (
	"flag"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	ctrlzap "sigs.k8s.io/controller-runtime/pkg/log/zap"
)

// finest is the most that is ever logged, whatever --zap-log-level says. Further
// down, client-go prints the bodies of requests, and so the Secrets in them.
const finest = zapcore.Level(-5)

// logFlags holds --zap-log-level and its kin.
type logFlags struct {
	options ctrlzap.Options
}

// Bind adds the flags.
func (l *logFlags) Bind(flags *pflag.FlagSet) {
	// An error's text says where it came from; a stack would bury it.
	l.options.StacktraceLevel = zapcore.DPanicLevel
	zapFlags := flag.NewFlagSet("zap", flag.ContinueOnError)
	l.options.BindFlags(zapFlags)
	flags.AddGoFlagSet(zapFlags)
}

// Logger writes to standard error.
func (l *logFlags) Logger() logr.Logger {
	options := l.options
	if options.Level != nil && options.Level.Enabled(finest) {
		options.Level = zap.NewAtomicLevelAt(finest)
	}
	return zapr.NewLogger(ctrlzap.NewRaw(ctrlzap.UseFlagOptions(&options)))
}
