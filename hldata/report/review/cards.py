"""Scenes and shots, as the page shows them."""

from typing import Any

from hldata.report.review.catalogue import NO_SCENE, Scene, Shot
from hldata.report.review.offers import costs, offers
from hldata.report.review.pictures import Pictures
from hldata.report.review.search import values_of
from hldata.report.review.session import State

_MEASURES = ("kind", "glare_area", "clipped_share", "blur_radius", "match")


def _changes(state: State, shot: Shot) -> list[str]:
    """What has been decided besides a verdict, in words."""
    plan, said = state.plan, []
    if plan.is_leaving(shot):
        scene = state.catalogue.scenes.get(plan.home(shot))
        said.append(f"moves to {scene.shots[0].name}" if scene else "splits off")
    if partner := plan.unjoined_partner(shot):
        said.append(f"same subject as {partner.name}")
    return said + ["window"] * bool(plan.decision(shot).window)


def _shot(state: State, shot: Shot, pairs: int) -> dict[str, Any]:
    plan = state.plan
    return {name: shot.sample.get(name) for name in _MEASURES} | {
        "id": shot.id,
        "name": shot.name,
        "status": shot.status,
        "reason": shot.file.reason,
        "message": shot.file.message,
        "why": shot.doubt.why,
        "verdict": plan.decision(shot).verdict,
        "changes": _changes(state, shot),
        "isWaiting": state.catalogue.is_ingested and plan.is_waiting(shot),
        "getsAnotherTarget": plan.gets_another_target(shot),
        "captions": Pictures(state.catalogue, shot).captions,
        "offers": offers(plan, shot),
        "costs": costs(plan, shot, pairs),
    }


def card(state: State, scene: Scene) -> dict[str, Any]:
    first = scene.shots[0]
    has_lost_target = scene.reference and state.plan.decision(scene.reference).verdict == "reject"
    pairs = 0 if has_lost_target else sum(state.plan.decision(shot).verdict != "reject" for shot in scene.pairs)
    return {
        "id": scene.id,
        "name": "Files in no scene" if scene.id == NO_SCENE else first.name,
        "subject": first.file.subject_id,
        "pin": state.facts.pins.get(str(first.file.subject_id)) if state.facts else None,
        "pairs": pairs,
        "target": scene.pairs[0].sample["reference_kind"] if scene.pairs else None,
        "arriving": sum(shot.scene_id != scene.id for shot in state.plan.members(scene.id)),
        "values": {} if scene.id == NO_SCENE else values_of(state, first),
        "shots": [_shot(state, shot, pairs) for shot in scene.shots],
    }
