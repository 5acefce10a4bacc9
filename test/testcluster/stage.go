package testcluster

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// StageVariable names a folder that Stage has filled. Where it is set, Root and Tool look only there.
const StageVariable = "BERTH_STAGE"

// Stage copies the shipped manifests, the control plane and further tools into dir, for a process
// whose user may read neither the checkout nor the cache of hack/tool.
func Stage(ctx context.Context, dir string, progress io.Writer, tools ...string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(dir, "config"), os.DirFS(filepath.Join(root, "config"))); err != nil {
		return err
	}
	for _, name := range append([]string{etcd, apiServer, controllerManager, kubectl}, tools...) {
		path, err := Tool(ctx, name, progress)
		if err != nil {
			return err
		}
		if err := stageTool(path, stagedTool(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func stagedTool(stage, name string) string {
	return filepath.Join(stage, "tools", name, "bin", name)
}

func stageTool(from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.CopyFS(to, os.DirFS(from))
	}
	if err := CopyProgram(from, to); err != nil {
		return err
	}
	// A program from conda-forge looks for its libraries in ../lib.
	prefix := filepath.Join(from, "..", "..")
	if _, err := os.Stat(filepath.Join(prefix, "conda-meta")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	libraries, err := filepath.Glob(filepath.Join(prefix, "lib", "*.so.?"))
	for _, library := range libraries {
		err = errors.Join(err, CopyProgram(library, filepath.Join(to, "..", "..", "lib", filepath.Base(library))))
	}
	return err
}

// CopyProgram copies an executable file, and makes the folders that lead to the copy.
func CopyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
