package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// The two registries serve the same images. The ports are free in a new network namespace.
const (
	// OpenRegistry wants no login.
	OpenRegistry = "127.0.0.1:5000"
	// PrivateRegistry wants one of Logins.
	PrivateRegistry = "127.0.0.1:5001"
)

// The images. The two of the program idle run until they are stopped, or with the argument "exit" succeed at once.
const (
	OpenImage    = OpenRegistry + "/idle:" + Tag
	PrivateImage = PrivateRegistry + "/idle:" + Tag
	// BerthRepository has this checkout's Berth under Tag.
	BerthRepository = OpenRegistry + "/berth"
	Tag             = "1"
)

// Password is one of two, since the registry takes only bcrypt hashes and Go's standard library makes none.
type Password string

// The passwords that a user can have.
const (
	FirstPassword  Password = "first-password"
	SecondPassword Password = "second-password"
)

var hashes = map[Password]string{
	FirstPassword:  "$2b$04$zLIMCFH7LDn.Fm1Fhqi1Ve84MEZwWvg8kOD/xKvNYIYeoqeiHPtce",
	SecondPassword: "$2b$04$V9ZD46ZAsDgvKYZ2jij9hu9cubEY8qz897VeSKIkwdbHDntDlesGW",
}

const loginsFile = "/run/htpasswd"

// Logins are the users of PrivateRegistry.
type Logins struct {
	mu        sync.Mutex
	passwords map[string]Password
}

// Set adds a user or changes a user's password, with effect from the next request.
func (l *Logins) Set(user string, password Password) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.passwords[user] = password
	var content []byte
	for user, password := range l.passwords {
		content = fmt.Appendf(content, "%s:%s\n", user, hashes[password])
	}
	// The registry reads the file again when its time changes, and the file system's own clock is coarse.
	const next = loginsFile + ".next"
	return errors.Join(os.WriteFile(next, content, 0o600), os.Chtimes(next, time.Now(), time.Now()), os.Rename(next, loginsFile))
}

// DockerConfig is the content of a pull secret for PrivateRegistry.
func DockerConfig(user string, password Password) string {
	return fmt.Sprintf(`{"auths":{%q:{"username":%q,"password":%q}}}`, PrivateRegistry, user, password)
}

func (c *Cluster) startRegistries(ctx context.Context) error {
	c.Logins = &Logins{passwords: map[string]Password{}}
	if err := os.WriteFile(loginsFile, nil, 0o600); err != nil {
		return err
	}
	for name, address := range map[string]string{"open-registry": OpenRegistry, "private-registry": PrivateRegistry} {
		if err := c.run(name, filepath.Join(runtimeDir, "docker-registry"), nil, "serve", filepath.Join(configDir, name+".yaml")); err != nil {
			return err
		}
		err := c.await(ctx, name, func(ctx context.Context) error {
			connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return err
			}
			return connection.Close()
		})
		if err != nil {
			return err
		}
	}
	if _, err := pushImage(ctx, OpenImage, "idle"); err != nil {
		return err
	}
	var err error
	c.BerthImage, err = pushImage(ctx, BerthRepository+":"+Tag, "berth")
	return err
}

// pushImage has hack/image push a staged program, as make deploy does, and returns the image with its digest.
func pushImage(ctx context.Context, image, program string) (string, error) {
	cmd := exec.CommandContext(ctx, staged("image"), image, staged(program))
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	return strings.TrimSpace(string(output)), err
}
