{{- $this := dict "root" . "component" "trainer" -}}
apiVersion: apps/v1
kind: StatefulSet
{{ include "weiseg.metadata" $this }}
spec:
  replicas: 1
  serviceName: {{ include "weiseg.name" . }}-trainer
  # In order, an upgrade could never replace a pod that fails to start.
  podManagementPolicy: Parallel
  {{- include "weiseg.claim" .Values.trainer.storage | nindent 2 }}
  {{- include "weiseg.pod" $this | nindent 2 }}
