"""Says how the whole bot is doing, and sets the holdout that measures it."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel

from langchain_memento.service.dashboard.routes.access import Root

router = APIRouter()


class Settings(BaseModel):
    holdout: float
    pool_ratings: bool


@router.get("/ratings")
def ratings(root: Root, since: datetime) -> list[tuple[int, int, int]]:
    return root.team.desk().ratings(since)


@router.get("/topics", response_model=None)
def topics(root: Root, since: datetime) -> object:
    return root.team.desk().topics(since)


@router.get("/impact", response_model=None)
def impact(root: Root) -> object:
    return {"impact": root.team.impact(), "settings": root.team.configure()}


@router.post("/configure")
def configure(root: Root, settings: Settings) -> None:
    root.team.configure(**settings.model_dump())
