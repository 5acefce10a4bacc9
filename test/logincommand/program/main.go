// Program is the login command that package logincommand builds.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/berth-dev/berth/test/logincommand"
)

const (
	childArgument = "child"
	pollInterval  = 20 * time.Millisecond
)

type credential struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Status     status `json:"status"`
}

type status struct {
	Token  string    `json:"token"`
	Expiry time.Time `json:"expirationTimestamp,omitzero"`
}

func main() {
	self, err := os.Executable()
	check(err)
	dir := filepath.Dir(self)
	if len(os.Args) == 2 && os.Args[1] == childArgument {
		// If nobody kills the child, it ends when the test removes the directory.
		for {
			readBehaviour(dir)
			time.Sleep(pollInterval)
		}
	}

	behaviour := readBehaviour(dir)
	run := logincommand.Run{Args: os.Args, Env: os.Environ(), PID: os.Getpid()}
	if behaviour.Child {
		child := exec.Command(self, childArgument)
		child.Stdout = os.Stdout
		check(child.Start())
		run.ChildPID = child.Process.Pid
	}
	runs, err := os.OpenFile(filepath.Join(dir, logincommand.RunsFile), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	check(json.NewEncoder(runs).Encode(run))

	fmt.Fprint(os.Stderr, behaviour.Stderr)
	for behaviour.Hang {
		time.Sleep(pollInterval)
		behaviour = readBehaviour(dir)
	}
	answer(behaviour)
	os.Exit(behaviour.ExitCode)
}

func answer(behaviour logincommand.Behaviour) {
	if behaviour.Stdout != "" {
		fmt.Print(behaviour.Stdout)
		return
	}
	printed := credential{Kind: "ExecCredential", APIVersion: "client.authentication.k8s.io/v1beta1", Status: status{Token: behaviour.Token}}
	if behaviour.Lifetime != 0 {
		printed.Status.Expiry = time.Now().Add(behaviour.Lifetime)
	}
	check(json.NewEncoder(os.Stdout).Encode(printed))
}

func readBehaviour(dir string) logincommand.Behaviour {
	text, err := os.ReadFile(filepath.Join(dir, logincommand.BehaviourFile))
	check(err)
	var behaviour logincommand.Behaviour
	check(json.Unmarshal(text, &behaviour))
	return behaviour
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
