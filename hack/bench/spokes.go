package main

import (
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/test/testcluster"
)

// spoke is another cluster, which is registered on the hub.
type spoke struct {
	*controlPlane
	name string
	// hubID has the role of config/spoke.
	hubID   testcluster.Identity
	targets []*corev1.Namespace
}

// withSpokes starts and registers count clusters, and stops them after use.
func (env *environment) withSpokes(count int, use func([]*spoke) error) (err error) {
	var spokes []*spoke
	for i := range count {
		name := fmt.Sprint("spoke-", i)
		progress("starting " + name)
		plane, startErr := startControlPlane(env.ctx, testcluster.Options{Lean: true, Controllers: []string{"serviceaccount"}})
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, plane.Stop()) }()
		hubID, err := plane.InstallSpoke(env.ctx)
		if err != nil {
			return err
		}
		if _, err := env.Register(env.ctx, hubID.Registration(name)); err != nil {
			return err
		}
		spokes = append(spokes, &spoke{controlPlane: plane, name: name, hubID: hubID})
	}
	return use(spokes)
}

// registerBehindProxy has Berth reach the cluster through a proxy, which stops with the cluster.
func (env *environment) registerBehindProxy(s *spoke) (*testcluster.Proxy, error) {
	proxy, err := s.Proxy(s.hubID)
	if err != nil {
		return nil, err
	}
	_, err = env.Register(env.ctx, proxy.Identity.Registration(s.name))
	return proxy, err
}

// serving returns the environment with those clusters as its destinations.
func (env *environment) serving(spokes ...*spoke) *environment {
	remote := *env
	remote.destinations = nil
	for _, s := range spokes {
		remote.destinations = append(remote.destinations, s.controlPlane)
	}
	return &remote
}

// berthOn measures a Berth that serves those clusters, which have equally many targets.
func (env *environment) berthOn(spokes ...*spoke) *measurement {
	var names []string
	for _, s := range spokes {
		names = append(names, s.name)
	}
	return &measurement{environment: env.serving(spokes...), subject: env.berthSubject(names...), targets: len(spokes[0].targets)}
}

// floorOn measures a bare client for each of those clusters, all at work at once.
func (env *environment) floorOn(spokes []*spoke, bareClient func(*controlPlane, []*corev1.Namespace) subject) *measurement {
	var clients []subject
	for _, s := range spokes {
		clients = append(clients, bareClient(s.controlPlane, s.targets))
	}
	onEach := func(do func(subject) error) error {
		var group errgroup.Group
		for _, c := range clients {
			group.Go(func() error { return do(c) })
		}
		return group.Wait()
	}
	together := subject{
		name:   clients[0].name,
		share:  func(source *corev1.Secret) error { return onEach(func(c subject) error { return c.share(source) }) },
		rotate: func(source *corev1.Secret) error { return onEach(func(c subject) error { return c.rotate(source) }) },
	}
	return &measurement{environment: env.serving(spokes...), subject: together, targets: len(spokes[0].targets)}
}
