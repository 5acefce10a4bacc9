package run

import (
	"flag"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	ctrlzap "sigs.k8s.io/controller-runtime/pkg/log/zap"
)

// maxVerbosity caps --zap-log-level. At a higher verbosity client-go logs the
// bodies of requests, and so the Secrets in them.
const maxVerbosity = zapcore.Level(-5)

// logFlags holds the --zap-* flags.
type logFlags struct {
	options ctrlzap.Options
}

// Bind adds the flags.
func (l *logFlags) Bind(flags *pflag.FlagSet) {
	// Errors are wrapped with their context, so a stack trace would only add noise.
	l.options.StacktraceLevel = zapcore.DPanicLevel
	zapFlags := flag.NewFlagSet("zap", flag.ContinueOnError)
	l.options.BindFlags(zapFlags)
	flags.AddGoFlagSet(zapFlags)
}

// Logger writes to standard error.
func (l *logFlags) Logger() logr.Logger {
	options := l.options
	if options.Level != nil && options.Level.Enabled(maxVerbosity) {
		options.Level = zap.NewAtomicLevelAt(maxVerbosity)
	}
	beLazy := zap.WrapCore(func(core zapcore.Core) zapcore.Core { return lazyCore{core} })
	return zapr.NewLogger(ctrlzap.NewRaw(ctrlzap.UseFlagOptions(&options), ctrlzap.RawZapOpts(beLazy)))
}

// lazyCore encodes a logger's fields only once it is used. Each reconcile gets a logger of its own, and few write a line.
type lazyCore struct {
	zapcore.Core
}

func (c lazyCore) With(fields []zapcore.Field) zapcore.Core {
	return lazyCore{zapcore.NewLazyWith(c.Core, fields)}
}
