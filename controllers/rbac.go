package controllers

// The role in config/rbac is generated from these lines. docs/security.md gives
// the reason for each verb.

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=secrets,verbs=list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups="",resources=configmaps;resourcequotas;limitranges,verbs=list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=rolebindings,verbs=list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles,resourceNames=view;edit;admin,verbs=bind
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;delete
// +kubebuilder:rbac:groups="",resources=replicationcontrollers/status,verbs=patch
// +kubebuilder:rbac:groups=apps,resources=replicasets/status;statefulsets/status;daemonsets/status,verbs=patch
// +kubebuilder:rbac:groups=batch,resources=jobs/status;cronjobs/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=*,resources=*,verbs=list
// +kubebuilder:rbac:groups=argoproj.io,resources=applications,verbs=list;watch;patch
// +kubebuilder:rbac:groups=argoproj.io,resources=applicationsets;appprojects,verbs=list;watch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=applications.argoproj.io;applicationsets.argoproj.io;appprojects.argoproj.io;secretsyncs.berth.dev;namespacetemplates.berth.dev,verbs=list;watch
// +kubebuilder:rbac:groups=berth.dev,resources=secretsyncs;namespacetemplates,verbs=list;watch
// +kubebuilder:rbac:groups=berth.dev,resources=secretsyncs/status;namespacetemplates/status,verbs=update
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=create,namespace=berth-system
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=berth,verbs=get;update,namespace=berth-system
