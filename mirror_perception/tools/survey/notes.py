"""What a reader must know of how a survey was made."""

from mirror_perception.inference.models.store import GET_LARGE, installed_models
from mirror_perception.pipeline import Pipeline
from mirror_perception.survey.drive import START_FRAME, Drive
from mirror_perception.survey.recording import Recording

_NO_TF = (
    "There is no TF for the camera, so its motion was measured from the images. That drifts, by "
    "centimetres a metre, and closes no loop: a mirror that was passed twice may be listed twice. "
    f"The frame {START_FRAME!r} lies on the floor below the first frame. No robot knows it, so "
    "this map serves for review and for `label`, and not for navigation."
)
_ODOMETRY = (
    "TF reaches only {!r}, which drifts and begins anew at each start. This map fits this bag, and "
    "no other drive. Record while SLAM or AMCL runs."
)
_WITHOUT_LARGE = (
    "The large model finds more mirrors in gyms, salons and other unfamiliar places. To survey "
    f"with it, first run `{GET_LARGE}` (a download of 346 MB)."
)


def about(recording: Recording) -> list[str]:
    notes = [_of_drive(drive) for drive in recording.drives]
    first, keyframes = recording.drives[0], recording.keyframes
    if not first.has_poses:
        notes.append(_NO_TF)
    elif first.is_odometry:
        notes.append(_ODOMETRY.format(first.frame))
    if "mirror" not in recording.pipeline.segmenter.networks:
        notes.append("No mirror model ran, so only the depth was searched, for holes in walls.")
    elif (blind := sum(not each.is_clear for each in keyframes)) > 0.05 * len(keyframes):
        notes.append(
            f"No mirror could be found in {blind / len(keyframes):.0%} of the views: they were "
            "dark, featureless, frozen or covered."
        )
    if _would_gain_from_large(recording.pipeline):
        notes.append(_WITHOUT_LARGE)
    return notes


def _would_gain_from_large(pipeline: Pipeline) -> bool:
    if pipeline.settings.mirror_model != "auto" or "large" in installed_models():
        return False
    return pipeline.segmenter.networks["mirror"].manifest.name == "compact"


def _of_drive(drive: Drive) -> str:
    remarks = {
        f"{drive.dropped} dropped": drive.dropped,
        f"{drive.unplaced} without a pose": drive.unplaced,
        "the bag is damaged": drive.is_damaged,
        "no floor was seen, so heights are a guess": not drive.has_floor,
        f"motion was lost {drive.motion_losses} times, and what follows each may be misplaced": (
            drive.motion_losses
        ),
    }
    parts = [f"{drive.frames} frames in {drive.seconds:.0f} s", *filter(remarks.get, remarks)]
    return f"{drive.name}: {'; '.join(parts)}."
