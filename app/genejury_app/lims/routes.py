from genejury_app.lims.catalogue import routes as catalogue
from genejury_app.lims.delivery import routes as delivery
from genejury_app.lims.orders import routes as orders
from genejury_app.lims.profiles import routes as profiles
from genejury_app.lims.releases import routes as releases

ROUTERS = [orders.router, profiles.router, releases.router, delivery.router, catalogue.router]
