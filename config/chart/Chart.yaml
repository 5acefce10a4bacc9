apiVersion: v2
name: berth
description: Gives a namespace its shared Secrets when an Argo CD Application arrives, and clears it away when the Application leaves
type: application
# hack/package sets the version of a release.
version: 0.3.0-dev
kubeVersion: ">=1.31.0-0"
annotations:
  artifacthub.io/license: Apache-2.0
