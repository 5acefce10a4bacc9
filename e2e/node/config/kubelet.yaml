apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/kubelet/volume-plugins

# What a user namespace, and a network without iptables or DNS, call for.
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
resolvConf: ""

# The state of the host is no reason to refuse or evict a Pod.
failSwapOn: false
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100

# The tests pull side by side.
serializeImagePulls: false
registryPullQPS: 0
