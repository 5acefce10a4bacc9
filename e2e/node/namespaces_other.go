//go:build !linux

package node

import "syscall"

// These let the package compile on other systems, where Isolate refuses before it calls them.

func letOthersRead() {}

func newNamespaces() *syscall.SysProcAttr { return nil }

func furnishNamespaces() error { return errNeedsRoot }
