from genejury_app.console.pages import (
    accounts,
    audit,
    classify,
    lims,
    models,
    new_versions,
    patient_data,
    results,
    runs,
    sign_in,
    test_codes,
    training,
    worklist,
)
from genejury_app.console.rendering import assets_router

ROUTERS = [
    assets_router,
    lims.message_router,
    *(
        page.router
        for page in (
            sign_in,
            results,
            classify,
            runs,
            worklist,
            test_codes,
            models,
            new_versions,
            training,
            accounts,
            lims,
            patient_data,
            audit,
        )
    ),
]
