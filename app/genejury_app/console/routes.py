from genejury_app.console.pages import accounts, audit, classify, lims, models, results, sign_in, training, worklist
from genejury_app.console.rendering import assets_router

ROUTERS = [
    assets_router,
    *(page.router for page in (sign_in, results, classify, worklist, models, training, accounts, lims, audit)),
]
