"""Starting a local scheduler's dashboard when it is first opened, as Bokeh is slow to import."""

from distributed import Scheduler
from tornado import web


def serve_on_demand(scheduler: Scheduler) -> None:
    """For a scheduler in this process that was started with `dashboard=False`."""
    routes = scheduler.http_application

    class FirstVisit(web.RequestHandler):
        def get(self) -> None:
            from distributed.dashboard.scheduler import connect

            if placeholder in routes.applications:  # another request may have come first
                routes.applications.remove(placeholder)
                connect(routes, scheduler.http_server, scheduler)
            self.redirect("/" + str(self.request.uri).lstrip("/\\"))

    placeholder = web.Application([(".*", FirstVisit)])
    routes.add_application(placeholder)
