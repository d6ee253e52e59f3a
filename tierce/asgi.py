"""The web server's application: `uvicorn tierce.asgi:application`."""

from a2wsgi import WSGIMiddleware
from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.wsgi import get_wsgi_application
from django.urls import re_path

import tierce.celery  # noqa: F401

django_application = get_wsgi_application()

from apps.maps.consumers import SiteConsumer  # noqa: E402
from tierce import urls  # noqa: E402, F401  (loaded now, so that the first request is quick)
from tierce.bodies import WholeBodies  # noqa: E402
from tierce.counting import Counted  # noqa: E402
from tierce.posting import Posting  # noqa: E402
from tierce.responses import while_read  # noqa: E402

# Under ASGI Django opens a database connection for each request. WSGI threads keep theirs.
router = ProtocolTypeRouter(
    {
        "http": Posting(WholeBodies(WSGIMiddleware(while_read(django_application), workers=16))),
        "websocket": CookieMiddleware(URLRouter([re_path(r"^ws/sites/(?P<slug>[-\w]+)/?$", SiteConsumer.as_asgi())])),
    }
)
application = Counted(router)
