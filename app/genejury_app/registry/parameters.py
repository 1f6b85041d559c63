"""The path parameters that name a model and a version, for the routes of every package."""

from typing import Annotated

from fastapi import Path

Name = Annotated[str, Path(examples=["leukemia"])]
Number = Annotated[int, Path(examples=[1])]
