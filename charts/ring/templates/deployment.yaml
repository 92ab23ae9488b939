apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "ring.name" . | quote }}
  labels:
    {{- include "ring.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "ring.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ring.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $key := list "imagePullSecrets" "volumes" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: {{ .Values.serviceName | quote }}
          image: {{ include "ring.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          ports:
            - name: http
              containerPort: {{ int .Values.port }}
          {{- range $key := list "command" "args" "env" "envFrom" "resources" "securityContext" "volumeMounts" }}
          {{- with get $.Values $key }}
          {{ $key }}:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
          {{- $lifecycle := deepCopy (.Values.lifecycle | default dict) }}
          {{- /* The API server refuses a pause that is longer than the grace period. */}}
          {{- $pause := min (int .Values.preStopSeconds) (int .Values.terminationGracePeriodSeconds) }}
          {{- if and $pause (not $lifecycle.preStop) (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
          {{- $_ := set $lifecycle "preStop" (dict "sleep" (dict "seconds" $pause)) }}
          {{- end }}
          {{- with $lifecycle }}
          lifecycle:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- range $key := list "startupProbe" "readinessProbe" "livenessProbe" }}
          {{- with get $.Values $key }}
          {{- if dig "enabled" true . }}
          {{ $key }}:
            {{- include "ring.probe" . | nindent 12 }}
          {{- end }}
          {{- end }}
          {{- end }}
