"""The REST routes of cases."""

from genejury_app.cases.routes import catalogue, orders, results, runs

ROUTERS = [results.router, results.sign_out_router, runs.router, orders.router, catalogue.router]
