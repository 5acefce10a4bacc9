package main

import (
	"runtime"
	"strings"

	"github.com/sirupsen/logrus"
)

// metricsOff makes --metrics-port=-1 turn the application controller's metrics
// off. It otherwise serves them on every interface, and has no flag for that.
type metricsOff struct{}

func (metricsOff) Levels() []logrus.Level { return []logrus.Level{logrus.FatalLevel} }

// Fire ends the goroutine that failed to listen, before it can end the process.
func (metricsOff) Fire(entry *logrus.Entry) error {
	if strings.Contains(entry.Message, "address -1: invalid port") {
		runtime.Goexit()
	}
	return nil
}
