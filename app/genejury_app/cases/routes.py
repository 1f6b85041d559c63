from genejury_app.cases.catalogue import routes as catalogue
from genejury_app.cases.orders import routes as orders
from genejury_app.cases.profiles import routes as profiles
from genejury_app.cases.releases import routes as releases

ROUTERS = [orders.router, profiles.router, releases.router, catalogue.router]
