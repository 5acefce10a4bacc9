image: ""
# The image of an init container, if there is to be one.
initImage: ""
serviceAccount:
  # The Pods get an account of the chart's own, in place of default.
  create: false
  imagePullSecrets: []
# A Job, with an account of its own, that must succeed before the rest is deployed.
migration: false
# A Job that runs once the rest is healthy.
smokeTest: false
# A volume that is marked to outlive the release.
persistence: false
# The host of an Ingress, if there is to be one.
host: ""
