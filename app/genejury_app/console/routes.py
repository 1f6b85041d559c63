from genejury_app.console import assets
from genejury_app.console.pages import accounts, audit, classify, lims, models, results, sign_in, training, worklist

ROUTERS = [
    page.router for page in (assets, sign_in, results, classify, worklist, models, training, accounts, lims, audit)
]
