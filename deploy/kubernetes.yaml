# A Java service with the agent, and `evtrace serve` beside it. Put in your two images; the
# service's needs no change. docs/guide/fleet.md explains the parts.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9747"
    spec:
      # One user for all containers, since only their owner may read traces.
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
      volumes:
        - name: evtrace-agent
          emptyDir: {}
        # No sizeLimit, which would evict the pod. `maxsize` bounds the traces.
        - name: evtrace-traces
          emptyDir: {}
      initContainers:
        - name: evtrace-agent
          image: example.com/evtrace:latest
          args: [agent-path, --dir, /evtrace]
          volumeMounts:
            - name: evtrace-agent
              mountPath: /evtrace
      containers:
        - name: shop
          image: example.com/shop:latest
          env:
            - name: OTEL_SERVICE_NAME
              value: shop
            - name: JAVA_TOOL_OPTIONS
              value: -agentpath:/evtrace/libevtrace.so=out=/traces/trace.bin,roll=8m,maxsize=256m
          volumeMounts:
            - name: evtrace-agent
              mountPath: /evtrace
              readOnly: true
            - name: evtrace-traces
              mountPath: /traces
        # It has no readiness probe, which could take the service out of its load balancer.
        - name: evtrace
          image: example.com/evtrace:latest
          args: [serve, /traces, --listen, "0.0.0.0:9747", --from-now]
          ports:
            - name: evtrace
              containerPort: 9747
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            # With room for the process that makes the HTML report.
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: evtrace-traces
              mountPath: /traces
              readOnly: true
