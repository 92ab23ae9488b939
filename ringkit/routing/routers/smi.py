"""SMI: the engine makes the TrafficSplit itself."""

from ringkit.model.workload import RolloutPlan
from ringkit.routing.routers.base import Router
from ringkit.routing.routers.shifting import TrafficProvider

ROUTER = Router(
    "smi",
    traffic=TrafficProvider(
        argo=lambda workload, routes, canary: ({"smi": {}}, RolloutPlan()),
        flagger=lambda workload, routes: ({"provider": "smi:v1alpha2"}, RolloutPlan()),
    ),
)
