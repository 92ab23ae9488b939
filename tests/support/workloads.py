"""Manifests of one small service, and a repository that holds them."""

import copy

from ringkit import yamlio
from ringkit.model.objects import Manifest

SERVICE = """\
apiVersion: v1
kind: Service
metadata:
  name: cart
  annotations:
    a8r.io/repository: {url}
    a8r.io/rollouts.scm.path: deploy
    a8r.io/rollouts.image-repo.name: shop/cart
spec:
  type: NodePort
  selector:
    app: cart
  ports:
    - {{name: http, port: 80, targetPort: 8080, nodePort: 30080}}
"""
DEPLOYMENT = """\
# The cart.
apiVersion: apps/v1
kind: Deployment
metadata:
    name: cart
spec:
    replicas: 2
    selector:
        matchLabels: {app: cart}
    template:
        metadata:
            labels: {app: cart}
        spec:
            initContainers:
            -   name: migrate
                image: docker.io/shop/cart:1.9
            containers:
            -   name: cart
                image: "shop/cart:1.9"   # the pipeline sets this
            -   name: proxy
                image: shop/cart-proxy:1.9
"""
_INGRESS = """\
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: cart}
spec:
  ingressClassName: %s
  rules:
    - http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: cart
                port:
                  number: 80
"""
ROUTES = {
    "emissary": """\
apiVersion: getambassador.io/v3alpha1
kind: Mapping
metadata: {name: cart}
spec: {hostname: "*", prefix: /cart/, service: cart}
""",
    "ingress-nginx": _INGRESS % "nginx",
    "alb": _INGRESS % "alb",
    "traefik": """\
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: cart}
spec:
  routes:
    - kind: Rule
      match: Host(`plain.rollout.test`)
      services:
        - name: cart
          port: 80
""",
    "gateway-api": """\
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: cart}
spec:
  parentRefs: [{name: gateway}]
  rules:
    - backendRefs:
        - name: cart
          port: 80
""",
    "istio": """\
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: cart}
spec:
  hosts: [cart.example.test]
  http:
    - match: [{uri: {prefix: /help}}]
      route: [{destination: {host: help}}]
    - route:
        - destination: {host: cart.default.svc.cluster.local}
  tls:
    - match: [{port: 3000, sniHosts: [cart.example.test]}]
      route:
        - destination: {host: cart}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: cart-mesh}
spec:
  hosts: [cart]
  http:
    - route: [{destination: {host: cart}}]
""",
}


def parsed(*texts):
    return [document.data for text in texts for document in yamlio.parse_all(text, "sample")]


def manifests(objects):
    return [Manifest(data, "prod/cart.yaml", line) for line, data in enumerate(objects, 1)]


def one(objects, kind, name=None):
    (found,) = (o for o in objects if o["kind"] == kind and name in (None, o["metadata"]["name"]))
    return found


def changed(objects, kind, **values):
    """With each value set in the first object of that kind. `a__0__b` is the path a[0].b."""
    objects = copy.deepcopy(objects)
    for path, value in values.items():
        *keys, last = (int(key) if key.isdigit() else key for key in path.split("__"))
        parent = next(each for each in objects if each["kind"] == kind)
        for key in keys:
            parent = parent[key]
        if value is None:
            del parent[last]
        else:
            parent[last] = value
    return objects
