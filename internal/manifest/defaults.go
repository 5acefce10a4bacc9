package manifest

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// setDefaults does to a built-in object what the API server would, so that the two can be compared whole.
// Kubernetes keeps its own functions in a module that cannot be imported.
func setDefaults(object Object) {
	switch object := object.(type) {
	case *corev1.ResourceQuota:
		roundUp(object.Spec.Hard)
	case *corev1.LimitRange:
		if len(object.Spec.Limits) == 0 {
			object.Spec.Limits = nil
		}
		for i := range object.Spec.Limits {
			setLimitDefaults(&object.Spec.Limits[i])
		}
	case *networkingv1.NetworkPolicy:
		setPolicyDefaults(&object.Spec)
	case *rbacv1.RoleBinding:
		object.RoleRef.APIGroup = cmp.Or(object.RoleRef.APIGroup, rbacv1.GroupName)
		for i, subject := range object.Subjects {
			if subject.Kind != rbacv1.ServiceAccountKind {
				object.Subjects[i].APIGroup = cmp.Or(subject.APIGroup, rbacv1.GroupName)
			}
		}
	}
}

func setLimitDefaults(limit *corev1.LimitRangeItem) {
	if limit.Type == corev1.LimitTypeContainer {
		limit.Default = filledFrom(limit.Default, limit.Max)
		limit.DefaultRequest = filledFrom(filledFrom(limit.DefaultRequest, limit.Default), limit.Min)
	}
	for _, list := range []corev1.ResourceList{limit.Max, limit.Min, limit.Default, limit.DefaultRequest, limit.MaxLimitRequestRatio} {
		roundUp(list)
	}
}

func filledFrom(list, fallback corev1.ResourceList) corev1.ResourceList {
	filled := corev1.ResourceList{}
	maps.Copy(filled, fallback.DeepCopy())
	maps.Copy(filled, list)
	return filled
}

func roundUp(list corev1.ResourceList) {
	for name, quantity := range list {
		quantity.RoundUp(resource.Milli)
		list[name] = quantity
	}
}

func setPolicyDefaults(spec *networkingv1.NetworkPolicySpec) {
	setProtocols := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			ports[i].Protocol = cmp.Or(ports[i].Protocol, new(corev1.ProtocolTCP))
		}
	}
	for _, ingress := range spec.Ingress {
		setProtocols(ingress.Ports)
	}
	for _, egress := range spec.Egress {
		setProtocols(egress.Ports)
	}
	if len(spec.PolicyTypes) == 0 {
		spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(spec.Egress) > 0 {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
}
